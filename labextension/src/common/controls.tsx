/** Small controls and marks, so that they look the same everywhere. */
import { caretRightIcon, errorIcon, type LabIcon } from '@jupyterlab/ui-components';
import React, { type ButtonHTMLAttributes, type MouseEvent, type ReactNode, useRef } from 'react';

import { type Role, useRole } from '../client/role';
import type { Person, Session } from '../client/types';
import { trans } from '../translation';
import { infoIcon, warningIcon } from './icons';

interface ButtonProps extends ButtonHTMLAttributes<HTMLButtonElement> {
  /** The button is left out for someone who lacks this role. */
  needs?: Role;
  /** If the handler returns a promise, the button ignores presses until that has settled. */
  onClick?: (event: MouseEvent<HTMLButtonElement>) => unknown;
}

function BareButton({ needs, onClick, ...props }: ButtonProps) {
  const pending = useRef(false);
  const press = (event: MouseEvent<HTMLButtonElement>) => {
    const work = pending.current ? undefined : onClick?.(event);
    if (work instanceof Promise) {
      pending.current = true;
      void work.finally(() => (pending.current = false));
    }
  };
  return useRole(needs ?? 'viewer') && <button type="button" onClick={press} {...props} />;
}

export function Icon({ icon }: { icon: LabIcon }) {
  return (
    <span className="jp-Agents-icon" aria-hidden>
      <icon.react tag={null} />
    </span>
  );
}

export function Button({ primary, ...props }: ButtonProps & { primary?: boolean }) {
  return <BareButton className="jp-Agents-button" data-primary={primary} {...props} />;
}

export function IconButton(props: ButtonProps & { icon: LabIcon; label: string }) {
  const { icon, label, ...rest } = props;
  return (
    <BareButton className="jp-Agents-iconButton" title={label} aria-label={label} {...rest}>
      <Icon icon={icon} />
    </BareButton>
  );
}

/** The line that opens and closes a section. The caller draws the section while `open`. */
export function Disclosure(props: {
  open: boolean;
  onToggle: (open: boolean) => void;
  children: ReactNode;
}) {
  return (
    <button
      type="button"
      className="jp-Agents-disclosure"
      aria-expanded={props.open}
      onClick={() => props.onToggle(!props.open)}
    >
      {props.children}
      <span className="jp-Agents-caret">
        <Icon icon={caretRightIcon} />
      </span>
    </button>
  );
}

export function Spinner() {
  return <span className="jp-Agents-spinner" aria-hidden />;
}

/** A line that says what is being waited for. */
export function Progress({ children }: { children: ReactNode }) {
  return (
    <p className="jp-Agents-progress">
      <Spinner />
      {children}
    </p>
  );
}

/** A sentence from the server, whose commands are in backticks. */
export function Sentence({ text }: { text: string }) {
  const parts = text.split(/`([^`]+)`/);
  return (
    <span className="jp-Agents-sentence">
      {parts.map((part, at) => (at % 2 ? <code key={at}>{part}</code> : part))}
    </span>
  );
}

const LEVEL_ICONS = { info: infoIcon, warning: warningIcon, error: errorIcon };

/** Something that the reader should know, with any buttons that deal with it as children. */
export function Callout(props: {
  level: keyof typeof LEVEL_ICONS;
  text: string;
  children?: ReactNode;
}) {
  const { level, text, children } = props;
  return (
    <div className="jp-Agents-callout" data-level={level}>
      <Icon icon={LEVEL_ICONS[level]} />
      <div>
        <Sentence text={text} />
        {children && <div className="jp-Agents-actions">{children}</div>}
      </div>
    </div>
  );
}

export function StateMark({ state }: { state: Session['state'] }) {
  return (
    <span className="jp-Agents-stateMark" data-state={state} aria-hidden>
      {(state === 'starting' || state === 'working') && <Spinner />}
    </span>
  );
}

export function Avatar({ person }: { person: Person }) {
  const words = person.name.trim().split(/\s+/).slice(0, 2);
  const colour = [...person.username].reduce((sum, c) => sum + c.charCodeAt(0), 0) % 7;
  return (
    <span
      className="jp-Agents-avatar"
      style={{ borderColor: `var(--jp-collaborator-color${colour + 1})` }}
      aria-hidden
    >
      {words.map(word => [...word][0]).join('')}
    </span>
  );
}

const MOST_AVATARS = 3;

export function Watchers({ people }: { people: Person[] }) {
  if (people.length === 0) {
    return null;
  }
  const label = trans.__('Watching: %1', people.map(person => person.name).join(', '));
  return (
    <span className="jp-Agents-watchers" role="img" aria-label={label} title={label}>
      {people.slice(0, MOST_AVATARS).map(person => (
        <Avatar key={person.username} person={person} />
      ))}
      {people.length > MOST_AVATARS && `+${people.length - MOST_AVATARS}`}
    </span>
  );
}
