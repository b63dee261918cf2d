/** The search box that floats over a terminal. */
import { caretDownEmptyThinIcon, caretUpEmptyThinIcon, closeIcon } from '@jupyterlab/ui-components';
import React, { useEffect, useRef, useState } from 'react';

import { IconButton } from '../common/controls';
import { isDark } from '../common/theme';
import { trans } from '../translation';
import type { Screen } from './screen';

/** @param props.asked Rises each time the person asks to search, to focus the box again. */
export function Find(props: { screen: Screen; asked: number; onClose: () => void }) {
  const { screen, asked, onClose } = props;
  const input = useRef<HTMLInputElement>(null);
  const [query, setQuery] = useState('');
  const [found, setFound] = useState({ resultIndex: -1, resultCount: 0 });

  useEffect(() => input.current?.select(), [asked]);
  useEffect(() => {
    const listening = screen.search.onDidChangeResults(setFound);
    return () => {
      listening.dispose();
      screen.search.clearDecorations();
    };
  }, [screen]);

  const find = (text: string, backward: boolean, incremental = false) => {
    // xterm.js takes only plain hexadecimal colours here.
    const [match, active] = isDark() ? ['#5c4a00', '#a86500'] : ['#fff3a3', '#ffb74d'];
    const decorations = {
      matchBackground: match,
      matchOverviewRuler: match,
      activeMatchBackground: active,
      activeMatchColorOverviewRuler: active
    };
    screen.search[backward ? 'findPrevious' : 'findNext'](text, { decorations, incremental });
  };

  return (
    <div
      className="jp-Agents-find"
      role="search"
      onKeyDown={event => event.key === 'Escape' && onClose()}
    >
      <input
        ref={input}
        className="jp-Agents-input"
        aria-label={trans.__('Find')}
        placeholder={trans.__('Find')}
        value={query}
        onChange={({ target: { value } }) => {
          setQuery(value);
          find(value, true, true);
        }}
        onKeyDown={event => event.key === 'Enter' && find(query, !event.shiftKey)}
      />
      <small role="status">{query && `${found.resultIndex + 1}/${found.resultCount}`}</small>
      <IconButton
        icon={caretUpEmptyThinIcon}
        label={trans.__('Earlier match')}
        data-repeats
        onClick={() => find(query, true)}
      />
      <IconButton
        icon={caretDownEmptyThinIcon}
        label={trans.__('Later match')}
        data-repeats
        onClick={() => find(query, false)}
      />
      <IconButton icon={closeIcon} label={trans.__('Close the search')} onClick={onClose} />
    </div>
  );
}
