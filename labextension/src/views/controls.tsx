/** Controls that only the review and history views use. */
import React, { type ReactNode, useEffect, useRef } from 'react';

import { Button } from '../common/controls';

/** A few buttons of which one is pressed. */
export function Segments<T extends string>(props: {
  label: string;
  choices: Partial<Record<T, string | false>>;
  value: T;
  onChange: (value: T) => void;
}) {
  const { label, choices, value, onChange } = props;
  return (
    <div className="jp-Agents-segments" role="group" aria-label={label}>
      {(Object.keys(choices) as T[]).map(
        choice =>
          choices[choice] && (
            <Button key={choice} aria-pressed={choice === value} onClick={() => onChange(choice)}>
              {choices[choice]}
            </Button>
          )
      )}
    </div>
  );
}

/** A list of which one item is shown beside it. It is one tab stop, and arrows move in it. */
export function Choices(props: { label: string; selected: string; children: ReactNode }) {
  const { selected } = props;
  const list = useRef<HTMLDivElement>(null);
  useEffect(() => {
    list.current?.querySelector('[aria-selected=true]')?.scrollIntoView({ block: 'nearest' });
  }, [selected]);
  return (
    <div
      ref={list}
      role="listbox"
      aria-label={props.label}
      onKeyDown={event => {
        const [here, all] = [event.target as Element, event.currentTarget];
        const next = {
          ArrowDown: here.nextElementSibling,
          ArrowUp: here.previousElementSibling,
          Home: all.firstElementChild,
          End: all.lastElementChild
        }[event.key];
        if (next instanceof HTMLElement) {
          event.preventDefault();
          next.focus();
          next.click();
        }
      }}
    >
      {props.children}
    </div>
  );
}

export function Choice(props: React.HTMLAttributes<HTMLDivElement> & { selected: boolean }) {
  const { selected, ...rest } = props;
  return (
    <div
      className="jp-Agents-choice"
      role="option"
      aria-selected={selected}
      tabIndex={selected ? 0 : -1}
      {...rest}
    />
  );
}

/** A path with its name first, since that is what is left when it is cut short. */
export function PathName({ path }: { path: string }) {
  const slash = path.lastIndexOf('/');
  return (
    <span className="jp-Agents-line" title={path}>
      <span className="jp-Agents-fileName">{path.slice(slash + 1)}</span>{' '}
      {slash > 0 && <small>{path.slice(0, slash)}</small>}
    </span>
  );
}
