/** A box for a prompt, which grows with its text. Enter submits and Shift+Enter breaks the line. */
import React, { forwardRef, type KeyboardEvent, type TextareaHTMLAttributes } from 'react';

interface Props extends TextareaHTMLAttributes<HTMLTextAreaElement> {
  value: string;
  onText: (text: string) => void;
  onEnter: (event: KeyboardEvent) => void;
  onEscape?: () => void;
}

/** Safari ends a composition before the key that confirms it, and marks that key with this code. */
const COMPOSING = 229;
/** More than enough characters to fill the box at its tallest. */
const MEASURED = 4000;

export const TextBox = forwardRef<HTMLTextAreaElement, Props>(function TextBox(props, ref) {
  const { onText, onEnter, onEscape, ...rest } = props;
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.nativeEvent.isComposing || event.keyCode === COMPOSING) {
      return;
    }
    if (event.key === 'Enter' && !event.shiftKey) {
      event.preventDefault();
      // A key that is held down was pressed for the box or button that had the focus before.
      if (!event.repeat) {
        onEnter(event);
      }
    } else if (event.key === 'Escape' && !event.repeat) {
      onEscape?.();
    }
  };
  // The style sheet draws the text a second time, unseen, to give the box its height.
  return (
    <div className="jp-Agents-textBox" data-text={props.value.slice(0, MEASURED)}>
      <textarea
        ref={ref}
        rows={1}
        onChange={event => onText(event.target.value)}
        onKeyDown={onKeyDown}
        {...rest}
      />
    </div>
  );
});
