/** Chooses the sections of a long transcript that are drawn. The others only hold their place. */
import { type RefObject, useEffect, useRef, useState } from 'react';

import { overlaps, type Span } from '../client/sections';
import type { Transcript } from '../client/transcript';
import type { Scroller } from './Scroller';

/** About this many rows are drawn above the reader, and as many below. */
const REACH = 500;
/** Pixels, for a row that has never been drawn. */
const USUAL_HEIGHT = 64;

interface Reader {
  /** The section at the top of the view, or null while the view follows the end. */
  at: number | null;
  /** The sections that hold the selection or the focus. */
  held: Span[];
}

export interface NearSections {
  isNear: (section: number) => boolean;
  heightOf: (section: number) => number;
  /** Call when the view has moved or changed its size. */
  look: () => void;
}

/**
 * @param sizes How many rows each section has, in order.
 * @param found The section that a search led to.
 */
export function useNearSections(
  transcript: Transcript,
  scroller: RefObject<Scroller>,
  sizes: ReadonlyMap<number, number>,
  found: number | undefined
): NearSections {
  const [reader, setReader] = useState<Reader>({ at: null, held: [] });
  const heights = useRef(new Map<number, number>()).current;

  const numbers = [...sizes.keys()];
  const around = (section: number, reach: number): Span => {
    const middle = Math.max(
      numbers.findLastIndex(number => number <= section),
      0
    );
    const farthest = (step: number) => {
      let at = middle + step;
      for (let rows = 0; at in numbers && rows < reach; at += step) {
        rows += sizes.get(numbers[at]!)!;
      }
      return at - step;
    };
    const first = farthest(-1);
    return [first > 0 ? numbers[first]! : -1, (numbers[farthest(1) + 1] ?? Infinity) - 1];
  };
  // The end is always there, so that a jump to it shows something at once.
  const near = [around(reader.at ?? Infinity, REACH), around(Infinity, 1), ...reader.held];
  if (found !== undefined) {
    near.push([found, found]);
  }

  useEffect(() => transcript.keep(scroller, near));
  useEffect(() => () => transcript.keep(scroller, null), [transcript, scroller]);

  const look = () => {
    const { view, following } = scroller.current ?? {};
    if (!view?.clientHeight) {
      return;
    }
    const starts = [...view.querySelectorAll<HTMLElement>('[data-section]')];
    starts.forEach((start, at) => {
      const next = starts[at + 1];
      if (next && !start.style.height) {
        const height = next.getBoundingClientRect().top - start.getBoundingClientRect().top;
        heights.set(numberOf(start), height);
      }
    });
    const top = starts.findLast(start => start.offsetTop <= view.scrollTop) ?? starts[0];
    const now = { at: following || !top ? null : numberOf(top), held: heldIn(view, starts) };
    if (JSON.stringify(now) !== JSON.stringify(reader)) {
      setReader(now);
    }
  };
  return {
    isNear: section => overlaps([section, section], near),
    heightOf: section => heights.get(section) ?? (sizes.get(section) ?? 0) * USUAL_HEIGHT,
    look
  };
}

function numberOf(start: HTMLElement | undefined): number {
  return Number(start?.dataset.section ?? -1);
}

/** All that a selection spans is held, or a copy would leave some of it out. */
function heldIn(view: HTMLElement, starts: HTMLElement[]): Span[] {
  const [selection, focused, ranges] = [getSelection(), document.activeElement, [] as Range[]];
  if (selection?.rangeCount && selection.getRangeAt(0).intersectsNode(view)) {
    ranges.push(selection.getRangeAt(0));
  }
  if (focused && focused !== view && view.contains(focused)) {
    ranges.push(new Range());
    ranges.at(-1)?.selectNode(focused);
  }
  return ranges.map(range => [
    numberOf(starts.findLast(start => range.comparePoint(start, 0) < 0)),
    numberOf(starts.findLast(start => range.comparePoint(start, 0) <= 0))
  ]);
}
