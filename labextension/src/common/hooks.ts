/** React hooks that the panels and the sidebar share. */
import { type RefObject, useEffect, useState, useSyncExternalStore } from 'react';

import type { AgentsClient } from '../client/client';
import type { Session } from '../client/types';
import type { Value } from '../client/value';

export function useValue<T>(value: Value<T>): T {
  return useSyncExternalStore(value.subscribe, value.get);
}

/** One session as it now stands; undefined once it is deleted. */
export function useSession({ sessions }: AgentsClient, id: string): Session | undefined {
  return useSyncExternalStore(sessions.subscribe, () => sessions.get().get(id));
}

/** The time, updated every `interval` milliseconds. */
export function useNow(interval: number): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = window.setInterval(() => setNow(Date.now()), interval);
    return () => window.clearInterval(timer);
  }, [interval]);
  return now;
}

/** Whether an element has been on screen yet, so that costly drawing can wait until then. */
export function useSeen(ref: RefObject<Element>): boolean {
  const [seen, setSeen] = useState(false);
  useEffect(() => {
    if (seen || !ref.current) {
      return;
    }
    const observer = new IntersectionObserver(entries => {
      setSeen(entries.some(entry => entry.isIntersecting));
    });
    observer.observe(ref.current);
    return () => observer.disconnect();
  }, [ref, seen]);
  return seen;
}
