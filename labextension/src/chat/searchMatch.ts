/** Takes a chat to a search's match: loads back to it, scrolls there and marks the words. */
import { type RefObject, useEffect, useRef, useState } from 'react';

import { sectionOf } from '../client/sections';
import type { Transcript } from '../client/transcript';
import { Value } from '../client/value';
import { useValue } from '../common/hooks';
import type { Scroller } from './Scroller';

interface Match {
  id: string;
  seq: number;
  words: string[];
}

interface Found {
  key: string;
  words: string[];
}

/** The match that was clicked in the sidebar, until its chat has shown it. */
export const matchToShow = new Value<Match | null>(null);

const MOST_MARKS = 200;

/** The key of the row that was found. */
export function useSearchMatch(
  id: string,
  transcript: Transcript,
  scroller: RefObject<Scroller>
): string | undefined {
  const asked = useValue(matchToShow);
  const { rows, loaded, earlier, unloaded, error } = useValue(transcript.view);
  const [found, setFound] = useState<Found>();
  const [drawn, setDrawn] = useState<{ found: Found; row: Element }>();

  // The match stays loaded until there is another.
  const latest = useRef<number>();
  const seq = (latest.current = asked?.id === id ? asked.seq : latest.current);
  useEffect(() => {
    if (seq !== undefined) {
      const reader = {};
      transcript.keep(reader, [[sectionOf(seq), sectionOf(seq)]]);
      return () => transcript.keep(reader, null);
    }
  }, [transcript, seq]);

  useEffect(() => {
    if (asked?.id !== id || !loaded || error || unloaded.has(sectionOf(asked.seq))) {
      return;
    }
    if (earlier !== null && earlier > asked.seq) {
      void transcript.loadBackTo(asked.seq);
      return;
    }
    const row =
      rows.find(each => each.first === asked.seq || each.last === asked.seq) ??
      rows.findLast(each => each.first <= asked.seq);
    setFound(row && { key: row.key, words: asked.words });
    matchToShow.set(null);
  }, [asked, id, transcript, rows, loaded, earlier, unloaded, error]);

  // The row is drawn only once the rest of its section is loaded too.
  useEffect(() => {
    const row = found && drawn?.found !== found && scroller.current?.find('[data-found]');
    if (row) {
      setDrawn({ found, row });
    }
  }, [found, drawn, unloaded, scroller]);

  useEffect(() => {
    if (!drawn) {
      return;
    }
    const { row, found } = drawn;
    let frame = 0;
    // A row is drawn once it is on screen, and its neighbours then take their real heights.
    const mark = (left: number) => {
      const marks = occurrences(row, found.words);
      if (marks.length === 0 && left === 6) {
        row.querySelector<HTMLElement>('[aria-expanded=false]')?.click();
      }
      CSS.highlights.set('jp-agents-found', new Highlight(...marks));
      scroller.current?.show(marks[0] ?? row);
      frame = left && requestAnimationFrame(() => mark(left - 1));
    };
    mark(10);
    return () => cancelAnimationFrame(frame);
  }, [drawn, scroller]);

  return found?.key;
}

function occurrences(within: Element, words: string[]): Range[] {
  const ranges: Range[] = [];
  const escaped = words.map(word => word.replace(/[^\p{L}\p{N}]+/gu, '[^\\p{L}\\p{N}]+'));
  const pattern = new RegExp(escaped.join('|') || '$^', 'giu');
  const walker = document.createTreeWalker(within, NodeFilter.SHOW_TEXT);
  for (let node = walker.nextNode(); node; node = walker.nextNode()) {
    for (const match of node.textContent?.matchAll(pattern) ?? []) {
      const range = new Range();
      range.setStart(node, match.index);
      range.setEnd(node, match.index + match[0].length);
      if (ranges.push(range) === MOST_MARKS) {
        return ranges;
      }
    }
  }
  return ranges;
}
