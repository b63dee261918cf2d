/** A list that selects what a view shows. The list is one tab stop, and arrow keys move in it. */
import React, { type ReactNode, useEffect, useRef } from 'react';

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
