/** A dialog that asks for one line of text, and stays open with it if the server refuses it. */
import { Dialog } from '@jupyterlab/apputils';
import React, { useLayoutEffect, useRef, useState } from 'react';

import { messageOf } from '../client/errors';
import { Callout } from './controls';
import { LiveDialog } from './dialog';

interface Question<T> {
  title: string;
  label: string;
  /** The label of the button that calls `submit`. */
  accept: string;
  text?: string;
  placeholder?: string;
  maxLength?: number;
  /** Whether no text is an answer too. */
  optional?: boolean;
  /** Gets the trimmed text. What it throws is shown in the dialog. */
  submit: (text: string) => Promise<T>;
}

/** Resolves to what `submit` gave, or to undefined if the person cancels. */
export async function askForText<T>(question: Question<T>): Promise<T | undefined> {
  let underWay: Promise<T> | undefined;

  function Form() {
    const input = useRef<HTMLInputElement>(null);
    const [text, setText] = useState(question.text ?? '');
    const [busy, setBusy] = useState(false);
    const [refusal, setRefusal] = useState<string | null>(null);
    const submit = () => {
      input.current?.focus(); // The button is about to be disabled.
      setBusy(true);
      setRefusal(null);
      underWay = question.submit(text.trim());
      underWay.then(
        () => dialog.reject(),
        (error: unknown) => {
          underWay = undefined;
          setRefusal(messageOf(error));
          setBusy(false);
        }
      );
    };
    useLayoutEffect(() => input.current?.select(), []);
    useLayoutEffect(() =>
      dialog.offer(!busy && (question.optional || text.trim()) ? submit : null)
    );
    return (
      <div className="jp-Agents-dialog">
        <label className="jp-Agents-askForText">
          {question.label}
          <input
            ref={input}
            autoFocus
            className="jp-Agents-input"
            spellCheck={false}
            placeholder={question.placeholder}
            maxLength={question.maxLength}
            readOnly={busy}
            value={text}
            onChange={event => setText(event.target.value)}
          />
        </label>
        {refusal && (
          <div role="alert">
            <Callout level="error" text={refusal} />
          </div>
        )}
      </div>
    );
  }

  const dialog: LiveDialog = new LiveDialog(question.title, <Form />, [
    Dialog.cancelButton(),
    Dialog.okButton({ label: question.accept })
  ]);
  dialog.offer(null);
  await dialog.launch();
  return underWay; // Closing the dialog does not call back what the server has been asked for.
}
