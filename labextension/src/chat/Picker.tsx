/** A button that opens a menu of choices, each with a description, above the prompt box. */
import { caretDownEmptyThinIcon, checkIcon } from '@jupyterlab/ui-components';
import React, { type KeyboardEvent, useEffect, useRef, useState } from 'react';

import { Icon } from '../common/controls';

export interface Choice<T> {
  value: T;
  label: string;
  description?: string;
}

export function Picker<T extends string | null>(props: {
  label: string;
  choices: Choice<T>[];
  value: T;
  onChoose: (value: T) => void;
}) {
  const { label, choices, value, onChoose } = props;
  const [open, setOpen] = useState(false);
  const button = useRef<HTMLButtonElement>(null);
  const menu = useRef<HTMLDivElement>(null);
  const current = choices.find(choice => choice.value === value)?.label ?? value;

  useEffect(() => {
    const find = (selector: string) => menu.current?.querySelector<HTMLElement>(selector);
    (find('[aria-checked=true]') ?? find('button'))?.focus();
  }, [open]);

  const close = () => {
    button.current?.focus();
    setOpen(false);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const items = [...(menu.current?.querySelectorAll('button') ?? [])];
    const at = items.findIndex(item => item === document.activeElement);
    const next = { ArrowDown: (at + 1) % items.length, ArrowUp: at - 1, Home: 0, End: -1 }[
      event.key
    ];
    if (next !== undefined) {
      event.preventDefault();
      items.at(next)?.focus();
    } else if (event.key === 'Escape') {
      close();
    }
  };

  return (
    <div
      className="jp-Agents-picker"
      onBlur={event => event.currentTarget.contains(event.relatedTarget) || setOpen(false)}
      // Safari does not focus a clicked button, and the blur would close the menu under the click.
      onMouseDown={event => open && event.preventDefault()}
    >
      <button
        ref={button}
        type="button"
        aria-haspopup="menu"
        aria-expanded={open}
        aria-label={`${label}: ${current}`}
        title={`${label}: ${current}`}
        onClick={() => (open ? close() : setOpen(true))}
      >
        <span className="jp-Agents-line">{current}</span>
        <Icon icon={caretDownEmptyThinIcon} />
      </button>
      {open && (
        <div ref={menu} role="menu" aria-label={label} onKeyDown={onKeyDown}>
          {choices.map(choice => (
            <button
              key={choice.value}
              type="button"
              role="menuitemradio"
              aria-checked={choice.value === value}
              tabIndex={-1}
              onClick={() => {
                close();
                onChoose(choice.value);
              }}
            >
              <Icon icon={checkIcon} />
              <span>{choice.label}</span>
              {choice.description && <small>{choice.description}</small>}
            </button>
          ))}
        </div>
      )}
    </div>
  );
}
