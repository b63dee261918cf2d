/** One hidden field, for a key or a code. Its text is never part of the page's markup. */
import React, { type FormEvent, type ReactNode, useRef, useState } from 'react';

import { Button } from '../common/controls';

export function SecretForm(props: {
  label: string;
  accept: string;
  onSubmit: (secret: string) => Promise<void>;
  /** More buttons. */
  children: ReactNode;
}) {
  const input = useRef<HTMLInputElement>(null);
  const [busy, setBusy] = useState(false);
  const submit = async (event: FormEvent) => {
    event.preventDefault();
    const field = input.current;
    if (field && !busy) {
      setBusy(true);
      await props.onSubmit(field.value);
      field.value = '';
      setBusy(false);
    }
  };
  return (
    <form onSubmit={event => void submit(event)} aria-busy={busy}>
      <label>
        {props.label}
        <input ref={input} className="jp-Agents-input" type="password" autoComplete="off" />
      </label>
      <div className="jp-Agents-actions">
        <Button primary type="submit">
          {props.accept}
        </Button>
        {props.children}
      </div>
    </form>
  );
}
