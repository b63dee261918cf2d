/** The sidebar's content: every session with its state, and how history is doing. */
import { Time } from '@jupyterlab/coreutils';
import { addIcon, historyIcon } from '@jupyterlab/ui-components';
import React, { useState } from 'react';

import { unread } from '../attention/sessions';
import type { Session } from '../client/types';
import { CommandIDs } from '../common/commands';
import { Connection } from '../common/Connection';
import {
  Button,
  Callout,
  Disclosure,
  Icon,
  IconButton,
  Spinner,
  StateMark,
  Watchers
} from '../common/controls';
import { useNow, useValue } from '../common/hooks';
import { memoryIcon } from '../common/icons';
import { attempt } from '../common/report';
import type { Services } from '../common/services';
import { historyLabel, stateLabel } from '../common/words';
import { PolicyNotice } from '../course/PolicyNotice';
import { openSessionMenu, SessionMenuButton } from '../panels/menu';
import { Schedules } from '../schedules/Schedules';
import { taskLabel, underParents } from '../tasks/listing';
import { trans } from '../translation';
import { BackupLine } from './BackupLine';
import { Matches, SearchBox } from './Search';

export function Sidebar(props: Services) {
  const { client, commands } = props;
  const sessions = [...useValue(client.sessions).values()].filter(each => !each.temporary);
  const notes = useValue(client.status)?.notes ?? [];
  const fault = useValue(client.fault);
  useNow(60_000); // Keeps "5 minutes ago" true.
  sessions.sort((a, b) => Date.parse(b.updated) - Date.parse(a.updated));
  const [query, setQuery] = useState('');
  const create = () => void commands.execute(CommandIDs.create);

  return (
    <>
      <header>
        <h2>{trans.__('Agents')}</h2>
        <IconButton
          needs="editor"
          icon={addIcon}
          label={trans.__('New session')}
          disabled={!!fault}
          onClick={create}
        />
        <IconButton
          icon={memoryIcon}
          label={trans.__('Project memory')}
          disabled={!!fault}
          onClick={() => void commands.execute(CommandIDs.memory)}
        />
      </header>
      <Connection client={client} />
      <PolicyNotice client={client} />
      {sessions.length > 0 && <SearchBox query={query} onQuery={setQuery} />}
      <div className="jp-Agents-sidebarBody">
        {notes.map(note => (
          <Callout key={note} level="info" text={note} />
        ))}
        {sessions.length === 0 && !fault && (
          <div className="jp-Agents-empty">
            <h3>{trans.__('No sessions yet')}</h3>
            <p>
              {trans.__(
                'Start an agent in this project. You can undo whatever it does to your files.'
              )}
            </p>
            <Button needs="editor" primary onClick={create}>
              {trans.__('Start an Agent')}
            </Button>
          </div>
        )}
        {!query.trim() && <Schedules {...props} />}
        <Sessions {...props} sessions={sessions} query={sessions.length > 0 ? query.trim() : ''} />
      </div>
      <HistoryLine {...props} />
      <BackupLine client={client} />
    </>
  );
}

function Sessions({
  sessions,
  query,
  ...props
}: Services & { sessions: Session[]; query: string }) {
  const [archiveOpen, setArchiveOpen] = useState(false);
  const list = (label: string, some: Session[]) => (
    <ul aria-label={label}>
      {underParents(some).map(session => (
        <SessionItem key={session.id} session={session} {...props} />
      ))}
    </ul>
  );
  if (query) {
    const titled = (some: Session[]) => list(trans.__('Sessions'), some);
    return <Matches {...props} query={query} listed={sessions} list={titled} />;
  }
  const archived = sessions.filter(session => session.archived);
  return (
    <>
      {list(
        trans.__('Sessions'),
        sessions.filter(session => !session.archived)
      )}
      {archived.length > 0 && (
        <div className="jp-Agents-archive">
          <Disclosure open={archiveOpen} onToggle={setArchiveOpen}>
            {trans.__('Archived (%1)', archived.length)}
          </Disclosure>
          {archiveOpen && list(trans.__('Archived sessions'), archived)}
        </div>
      )}
    </>
  );
}

function SessionItem({ session, client, commands }: Services & { session: Session }) {
  const { id, title, state } = session;
  const quiet = state === 'idle' || state === 'stopped';
  const news = unread(client, session);
  const details = [
    news && trans.__('Unread'),
    taskLabel(session) ?? stateLabel(state),
    session.attempt && !session.attempt.kept && trans.__('Attempt %1', session.attempt.number),
    session.agent_title,
    session.scripted && !/scripted/i.test(session.agent_title) && trans.__('scripted model'),
    quiet && Time.formatHuman(session.updated, 'short')
  ]
    .filter(Boolean)
    .join(' · ');
  const open = () =>
    attempt(trans.__('Could not open the session'), commands.execute(CommandIDs.open, { id }));
  return (
    <li
      className="jp-Agents-session"
      data-task={session.task?.state}
      data-unread={news?.state}
      onContextMenu={event => {
        event.preventDefault();
        event.stopPropagation();
        openSessionMenu(commands, id, event.clientX, event.clientY);
      }}
    >
      <button type="button" title={`${title}\n${details}`} onClick={() => void open()}>
        <StateMark state={state} />
        <span className="jp-Agents-line">{title}</span>
        <Watchers people={session.watchers} />
        <small className="jp-Agents-line">{details}</small>
      </button>
      <SessionMenuButton id={id} commands={commands} label={trans.__('Actions for %1', title)} />
    </li>
  );
}

function HistoryLine({ client, commands }: Services) {
  const history = useValue(client.history);
  if (!history) {
    return null;
  }
  const label = historyLabel(history);
  return (
    <footer>
      {history.state === 'degraded' || history.state === 'paused' ? (
        <Callout level="warning" text={`${label}. ${history.reason ?? ''}`} />
      ) : (
        <button
          type="button"
          title={trans.__('Show Project History')}
          onClick={() => void commands.execute(CommandIDs.history)}
        >
          {history.state === 'indexing' ? <Spinner /> : <Icon icon={historyIcon} />}
          {label}
        </button>
      )}
    </footer>
  );
}
