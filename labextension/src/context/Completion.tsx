/** The list that completes `@` and `/` in the prompt box. The keyboard stays in the box. */
import React, {
  type KeyboardEvent,
  type RefObject,
  type SyntheticEvent,
  useEffect,
  useId,
  useState
} from 'react';
import { flushSync } from 'react-dom';

import { messageOf } from '../client/errors';
import { Icon } from '../common/controls';
import { useSession } from '../common/hooks';
import { useChat } from '../panels/context';
import { trans } from '../translation';
import { iconOf } from './Chips';
import { suggest, type Suggestion } from './suggestions';
import { wordAt } from './word';

interface Found {
  sign: string;
  suggestions: Suggestion[];
  failure?: string;
}

export function useCompletion(
  input: RefObject<HTMLTextAreaElement>,
  text: string,
  setText: (text: string) => void
) {
  const chat = useChat();
  const { id, client, pointers } = chat;
  const name = useId();
  const starting = useSession(client, id)?.state === 'starting';
  const [cursor, setCursor] = useState<number | null>(null);
  const [closedAt, setClosedAt] = useState<number>();
  const [found, setFound] = useState<Found>();
  const [active, setActive] = useState(0);

  const word = cursor === null ? null : wordAt(text, cursor);
  const { sign, query = '', start = -1 } = word ?? {};
  useEffect(() => {
    let wanted = true;
    if (!sign) {
      setClosedAt(undefined);
      setFound(undefined);
      return;
    }
    const show = (suggestions: Suggestion[], failure?: string) => {
      if (wanted) {
        setFound({ sign, suggestions, failure });
        setActive(0);
      }
    };
    suggest(chat, { sign, query, start }).then(show, error => show([], messageOf(error)));
    return () => {
      wanted = false;
    };
  }, [chat, sign, query, start, starting]);

  const open = found !== undefined && found.sign === sign && closedAt !== start;
  const suggestions = open ? found.suggestions : [];
  useEffect(() => {
    document.getElementById(`${name}${active}`)?.scrollIntoView({ block: 'nearest' });
  }, [name, active, found]);

  const pick = ({ text: chosen, reference }: Suggestion) => {
    const end = start + chosen.length + 1;
    const rest = text.slice(start + query.length + 1).replace(/^ /, '');
    flushSync(() => {
      setText(`${text.slice(0, start)}${chosen} ${rest}`);
      setCursor(end);
    });
    input.current?.setSelectionRange(end, end);
    if (reference) {
      pointers.add(id, [reference()]);
    }
  };
  const onKeyDownCapture = (event: KeyboardEvent) => {
    const { key, shiftKey, nativeEvent } = event;
    const [chosen, step] = [suggestions[active], { ArrowDown: 1, ArrowUp: -1 }[key]];
    if (!open || shiftKey || nativeEvent.isComposing) {
      return;
    } else if (key === 'Escape') {
      setClosedAt(start);
    } else if (chosen && step) {
      setActive((active + step + suggestions.length) % suggestions.length);
    } else if (chosen && (key === 'Enter' || key === 'Tab')) {
      pick(chosen);
    } else {
      return;
    }
    event.preventDefault();
    event.stopPropagation();
  };
  const follow = ({ currentTarget: box }: SyntheticEvent<HTMLTextAreaElement>) =>
    setCursor(box.selectionStart === box.selectionEnd ? box.selectionEnd : null);

  const nothing =
    sign === '@'
      ? trans.__('No file, folder or cell matches')
      : starting
        ? trans.__('The agent is still starting…')
        : trans.__('The agent has no such command');
  return {
    /** For the prompt's text area. */
    props: {
      'aria-autocomplete': 'list' as const,
      'aria-controls': suggestions.length > 0 ? name : undefined,
      'aria-activedescendant': suggestions.length > 0 ? `${name}${active}` : undefined,
      onKeyDownCapture,
      onInput: follow,
      onSelect: follow,
      onBlur: () => setCursor(null)
    },
    list: open && (
      <div className="jp-Agents-completion" onMouseDown={event => event.preventDefault()}>
        {suggestions.length === 0 ? (
          <p role="status">{found.failure ?? nothing}</p>
        ) : (
          <ul id={name} role="listbox" aria-label={trans.__('Suggestions')}>
            {suggestions.map((suggestion, at) => (
              <li
                key={at}
                id={`${name}${at}`}
                role="option"
                aria-selected={at === active}
                title={suggestion.detail}
                onClick={() => pick(suggestion)}
              >
                {suggestion.iconFrom && <Icon icon={iconOf(suggestion.iconFrom)} />}
                <span className="jp-Agents-line">{suggestion.label}</span>{' '}
                <small className="jp-Agents-line">{suggestion.detail}</small>
              </li>
            ))}
          </ul>
        )}
      </div>
    )
  };
}
