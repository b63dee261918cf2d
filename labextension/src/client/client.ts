/** What this page knows of the server, kept current: status, definitions, sessions and history. */
import type { ServerConnection } from '@jupyterlab/services';
import { JSONExt } from '@lumino/coreutils';
import { DisposableDelegate, type IDisposable } from '@lumino/disposable';

import { trans } from '../translation';
import { Api } from './api';
import { refusedWith } from './errors';
import { SitePolicy } from './policy';
import { role } from './role';
import { Socket } from './socket';
import { Transcript } from './transcript';
import type { Definition, HistoryStatus, News, Session, Status } from './types';
import { Value } from './value';

export class AgentsClient {
  readonly api: Api;
  readonly socket: Socket;
  readonly policy: SitePolicy;
  readonly status = new Value<Status | null>(null);
  /** Why sessions cannot be used, with the remedy. */
  readonly fault = new Value<string | null>(null);
  readonly definitions = new Value<readonly Definition[]>([]);
  readonly sessions = new Value<ReadonlyMap<string, Session>>(new Map());
  readonly history = new Value<HistoryStatus | null>(null);
  /** Null where the project has no backup. */
  readonly backup = new Value<Status['backup']>(null);

  private readonly transcripts = new Map<string, { transcript: Transcript; users: number }>();

  constructor(settings: ServerConnection.ISettings) {
    this.api = new Api(settings);
    this.policy = new SitePolicy(this.api, () => void this.refreshDefinitions());
    this.socket = new Socket(this.api, () => this.refreshStatus());
    this.socket.news.connect((_, news) => this.onNews(news));
    void this.socket.connect();
  }

  /** A session, fetched if the socket has not announced it yet. */
  async session(session: string): Promise<Session> {
    const known = this.sessions.get().get(session);
    return known ?? this.remember(await this.api.get('/sessions/{session}', { session }));
  }

  /** Note a session from a reply. The socket's copy wins, since replies can arrive late. */
  remember(session: Session): Session {
    const known = this.sessions.get();
    if (!known.has(session.id)) {
      this.sessions.set(new Map(known).set(session.id, session));
    }
    return known.get(session.id) ?? session;
  }

  /** A session's live transcript, shared by all who watch it. Dispose of the lease when done. */
  watch(id: string): { transcript: Transcript; lease: IDisposable } {
    const entry = this.transcripts.get(id) ?? {
      transcript: new Transcript(id, this.api, this.socket),
      users: 0
    };
    this.transcripts.set(id, entry);
    entry.users += 1;
    const lease = new DisposableDelegate(() => {
      if (--entry.users === 0) {
        this.transcripts.delete(id);
        entry.transcript.dispose();
      }
    });
    return { transcript: entry.transcript, lease };
  }

  /** Read the definitions again. On a failure the last known ones stay. */
  async refreshDefinitions(): Promise<readonly Definition[]> {
    try {
      const { definitions } = await this.api.get('/definitions');
      if (!JSONExt.deepEqual(definitions, [...this.definitions.get()])) {
        this.definitions.set(definitions);
      }
    } catch (error) {
      console.warn('jupyter-agents: could not list the agents:', error);
    }
    return this.definitions.get();
  }

  /** Resolves to whether the server can serve sessions. */
  private async refreshStatus(): Promise<boolean> {
    try {
      const status = await this.api.get('/status');
      role.set(status.role);
      this.status.set(status);
      this.fault.set(status.fault);
      this.backup.set(status.backup);
      void this.policy.refresh();
      void this.refreshDefinitions();
    } catch (error) {
      if (refusedWith(error, 403)) {
        this.fault.set(
          trans.__(
            'You no longer have access to this server. Reload to sign in again, or ask its owner.'
          )
        );
        return false;
      }
      if (!refusedWith(error, 404)) {
        throw error;
      }
      this.fault.set(
        trans.__(
          'The server extension is not running. Run `jupyter server extension enable jupyter_agents`, then restart JupyterLab.'
        )
      );
    }
    return this.fault.get() === null;
  }

  private onNews(news: News): void {
    if (news.type === 'sessions') {
      const sessions = new Map(news.all ? [] : this.sessions.get());
      news.sessions.forEach(session => sessions.set(session.id, session));
      this.sessions.set(sessions);
    } else if (news.type === 'deleted') {
      const sessions = new Map(this.sessions.get());
      sessions.delete(news.id);
      this.sessions.set(sessions);
    } else if (news.type === 'policy') {
      void this.policy.refresh();
    } else if (news.type === 'notifications') {
      this.refreshStatus().catch(() => undefined); // Its notes name the addresses that fail.
    } else if (news.type === 'history') {
      this.history.set(news.status);
    } else if (news.type === 'backup') {
      this.backup.set(news.status);
    }
  }
}
