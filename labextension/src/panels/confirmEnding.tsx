/** Asks before an action that would end background jobs or cannot be taken back. */
import React, { type ReactNode } from 'react';

import type { Api } from '../client/api';
import { agrees } from '../common/dialog';
import { trans } from '../translation';

export interface Question {
  title: string;
  accept: string;
  /** What is lost in any case. With no warning, the person is asked only if jobs are running. */
  warning?: string;
  details?: ReactNode;
}

/** Resolves to whether to go on with something that ends the session's runtime. */
export async function confirmEnding(
  api: Api,
  id: string,
  { title, accept, warning, details }: Question
): Promise<boolean> {
  const { jobs } = await api.get('/sessions/{session}/jobs', { session: id });
  if (!warning && jobs.length === 0) {
    return true;
  }
  const body = (
    <div className="jp-Agents-dialog">
      {warning && <p>{warning}</p>}
      {details}
      {jobs.length > 0 && (
        <section>
          <p>
            {trans._n(
              'This will end a job that the agent left running:',
              'This will end %1 jobs that the agent left running:',
              jobs.length
            )}
          </p>
          <ul>
            {jobs.map(job => (
              <li key={job.pid}>
                <code>{job.command}</code> <small>{trans.__('process %1', job.pid)}</small>
              </li>
            ))}
          </ul>
        </section>
      )}
    </div>
  );
  return agrees(title, body, accept);
}
