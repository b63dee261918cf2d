/** Loads what a view shows, and loads it again when the server has news. */
import React, { useCallback, useEffect, useRef, useState } from 'react';

import { messageOf } from '../client/errors';
import type { News } from '../client/types';
import { Button, Callout, Progress } from '../common/controls';
import { useValue } from '../common/hooks';
import { attempt } from '../common/report';
import { trans } from '../translation';
import { useView } from './context';

/** A job that writes all the time must not keep a view loading all the time. */
const REFRESH_EVERY_MS = 700;

export interface Loaded<T> {
  /** The last answer, which stays while the next is on its way, so that nothing flickers. */
  value?: T;
  error?: string;
  /** Whether `value` came from an earlier `load` than the present one. */
  stale: boolean;
  reload: () => Promise<void>;
}

/** Calls `load`, which must be memoized, and again whenever `revision` changes. */
export function useLoaded<T>(load: () => Promise<T>, revision: unknown = 0): Loaded<T> {
  const [answer, setAnswer] = useState<{ load?: unknown; value?: T; error?: string }>({});
  const order = useRef({ asked: 0, answered: 0 });
  const reload = useCallback(async () => {
    const number = ++order.current.asked;
    const result = await load().then(
      value => ({ value }),
      error => ({ error: messageOf(error) })
    );
    if (number > order.current.answered) {
      order.current.answered = number;
      setAnswer(old => ({ load, value: old.load === load ? old.value : undefined, ...result }));
    }
  }, [load]);
  useEffect(() => void reload(), [reload, revision]);
  const stale = answer.load !== load;
  return { value: answer.value, error: stale ? undefined : answer.error, stale, reload };
}

/** A number that rises when history has changed, while the view is on screen. */
export function useRevision(touches: (paths: string[]) => boolean = always): number {
  const { client, visible } = useView();
  const [revision, setRevision] = useState(0);
  const [due, setDue] = useState(false);
  const shown = useValue(visible);
  const last = useRef(0);

  useEffect(() => {
    const { news, state } = client.socket;
    let recording = client.history.get()?.state;
    const onNews = (_: unknown, message: News) => {
      const resumed = message.type === 'history' && message.status.state !== recording;
      recording = message.type === 'history' ? message.status.state : recording;
      const changed = message.type === 'files' && (message.all || touches(message.paths));
      if (resumed || changed || message.type === 'records') {
        setDue(true);
      }
    };
    news.connect(onNews);
    // News that came while the socket was down is lost.
    const unsubscribe = state.subscribe(() => state.get() === 'open' && setDue(true));
    return () => {
      news.disconnect(onNews);
      unsubscribe();
    };
  }, [client, touches]);

  useEffect(() => {
    if (!due || !shown) {
      return;
    }
    const refresh = () => {
      last.current = Date.now();
      setDue(false);
      setRevision(number => number + 1);
    };
    const wait = Math.max(last.current + REFRESH_EVERY_MS - Date.now(), 0);
    const timer = window.setTimeout(refresh, wait);
    return () => window.clearTimeout(timer);
    // News in the same render as a refresh leaves `due` true throughout, so `revision` counts too.
  }, [due, shown, revision]);
  return revision;
}

function always(): boolean {
  return true;
}

export type Run = (failure: string, action: () => Promise<unknown>) => void;

/** Runs a person's actions in the order of their clicks, and shows the cause if one fails. */
export function useActions(): { busy: boolean; run: Run } {
  const [waiting, setWaiting] = useState(0);
  const queue = useRef({ last: Promise.resolve(), failures: new Set<string>() });
  const run: Run = (failure, action) => {
    const { failures, last } = queue.current;
    // The second half of a double click must not ask again.
    if (!failures.has(failure)) {
      failures.add(failure);
      setWaiting(failures.size);
      queue.current.last = last.then(async () => {
        await attempt(failure, action());
        failures.delete(failure);
        setWaiting(failures.size);
      });
    }
  };
  return { busy: waiting > 0, run };
}

/** The cause of a failed load, or a spinner until the first answer. */
export function Pending({ of }: { of: Loaded<unknown> }) {
  if (of.error !== undefined) {
    return (
      <Callout level="error" text={of.error}>
        <Button onClick={() => void of.reload()}>{trans.__('Try Again')}</Button>
      </Callout>
    );
  }
  return of.value === undefined && <Progress>{trans.__('Loading…')}</Progress>;
}
