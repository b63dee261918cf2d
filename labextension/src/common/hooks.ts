/** React hooks for any feature. */
import {
  createContext,
  type RefObject,
  useContext,
  useEffect,
  useState,
  useSyncExternalStore
} from 'react';

import type { AgentsClient } from '../client/client';
import type { News, Session } from '../client/types';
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

/** Call `listener`, which must be memoized, with each piece of the server's news. */
export function useNews({ socket }: AgentsClient, listener: (news: News) => unknown): void {
  useEffect(() => {
    const slot = (_: unknown, news: News) => void listener(news);
    socket.news.connect(slot);
    return () => void socket.news.disconnect(slot);
  }, [socket, listener]);
}

/** A React context, and a hook that reads it and throws where no provider is around. */
export function requiredContext<T>(name: string) {
  const context = createContext<T | null>(null);
  function useRequired(): T {
    const value = useContext(context);
    if (!value) {
      throw new Error(`This component belongs inside a ${name}`);
    }
    return value;
  }
  return [context, useRequired] as const;
}
