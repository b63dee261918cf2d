/** Follows a task's own transcript from its parent's chat. */
import { useEffect, useState } from 'react';

import type { AgentsClient } from '../client/client';
import type { Row } from '../client/rows';

/** The task's rows, while `wanted`. Earlier pages load until all `turns` have their changes. */
export function useTaskRows(
  client: AgentsClient,
  task: string,
  wanted: boolean,
  turns?: readonly string[]
): readonly Row[] {
  const [rows, setRows] = useState<readonly Row[]>([]);
  useEffect(() => {
    if (!wanted) {
      return;
    }
    const { transcript, lease } = client.watch(task);
    transcript.keep(lease, [[0, Infinity]]);
    let timer = 0;
    const look = () => {
      const { rows, earlier, error } = transcript.view.get();
      setRows(rows);
      const lacking = turns?.some(turn => !rows.some(r => r.type === 'changes' && r.turn === turn));
      if (lacking && earlier !== null && !error) {
        timer = window.setTimeout(() => void transcript.load());
      }
    };
    look();
    const unsubscribe = transcript.view.subscribe(look);
    return () => {
      window.clearTimeout(timer);
      unsubscribe();
      transcript.keep(lease, null);
      lease.dispose();
    };
  }, [client, task, wanted, turns]);
  return rows;
}
