/** Draws what is under a cell's prompt: the agent's progress and requests, and then the verdict. */
import React, { useEffect, useMemo, useState } from 'react';
import { createRoot } from 'react-dom/client';

import { PendingRequest } from '../chat/PendingRequest';
import type { Row } from '../client/rows';
import type { Session } from '../client/types';
import { CommandIDs } from '../common/commands';
import { Connection } from '../common/Connection';
import { Button, Callout, Progress } from '../common/controls';
import { useSession, useValue } from '../common/hooks';
import { labelOf } from '../documents/references';
import { SurroundingsContext } from '../markdown/context';
import { Markdown } from '../markdown/Markdown';
import { ChatContext, type ChatHandle } from '../panels/context';
import { trans } from '../translation';
import type { CellBox } from './box';
import { CellEdit } from './edit';
import { existingFor, type InlineServices, usualAgent } from './session';

interface Props {
  edit: CellEdit;
  services: InlineServices;
}

const NAMED = 5;
const equipped = new WeakSet<CellBox>();

export function equip(box: CellBox, services: InlineServices): void {
  if (!box.isClosed && !equipped.has(box)) {
    equipped.add(box);
    const root = createRoot(box.below);
    box.closed.connect(() => queueMicrotask(() => root.unmount()));
    root.render(<Below edit={new CellEdit(box, services)} services={services} />);
  }
}

function Below({ edit, services }: Props) {
  const { client, commands } = services;
  const { session: id, asked, cells, error } = useValue(edit.state);
  const session = useSession(client, id ?? '');
  const selection = useValue(edit.box.selection);
  const agent =
    (session ?? existingFor(services, edit.box.panel.context.localPath))?.agent_title ??
    usualAgent(services)?.title;
  const about = [agent, selection && labelOf({ ...selection, cell: undefined }, undefined)[1]];
  return (
    <>
      <Connection client={client} />
      {session && <InSession {...{ edit, services, session }} />}
      {asked && !session && <Progress>{trans.__('Starting…')}</Progress>}
      <div role="alert">{error && <Callout level="error" text={error} />}</div>
      <div className="jp-Agents-actions">
        {asked ? (
          <Button onClick={() => edit.stop()}>{trans.__('Stop')}</Button>
        ) : cells.length > 0 ? (
          <Verdict edit={edit} />
        ) : (
          <>
            <Button primary onClick={() => edit.send()}>
              {trans.__('Send')}
            </Button>
            <Button onClick={() => edit.box.close()}>{trans.__('Close')}</Button>
          </>
        )}
        <small className="jp-Agents-line">{about.filter(Boolean).join(' · ')}</small>
        {session && (
          <Button onClick={() => commands.execute(CommandIDs.open, { id })}>
            {trans.__('Open Chat')}
          </Button>
        )}
      </div>
    </>
  );
}

function Verdict({ edit }: { edit: CellEdit }) {
  return (
    <>
      <Button primary title={trans.__('Ctrl+Enter')} onClick={() => edit.keep(true)}>
        {trans.__('Keep and Run')}
      </Button>
      <Button onClick={() => edit.keep(false)}>{trans.__('Keep')}</Button>
      <Button onClick={() => edit.reject()}>{trans.__('Reject')}</Button>
    </>
  );
}

/** The chat's own parts work here, given what a chat gives them. */
function InSession({ edit, services, session }: Props & { session: Session }) {
  const { client, commands, pointers, renderers } = services;
  const { id, cwd } = session;
  const { asked } = useValue(edit.state);
  const rows = useRows(services, id);
  const root = useValue(client.status)?.root;
  const chat = useMemo((): ChatHandle => {
    const focusPrompt = () => edit.box.field.focus();
    return { id, client, commands, pointers, focusPrompt, send: () => Promise.resolve(false) };
  }, [id, client, commands, pointers, edit]);
  const surroundings = useMemo(
    () => ({ ...renderers, place: { cwd, root } }),
    [renderers, cwd, root]
  );
  const latest = rows.findLast(row => row.turn !== null && row.turn === asked?.turn);
  return (
    <ChatContext.Provider value={chat}>
      <SurroundingsContext.Provider value={surroundings}>
        {asked && <p className="jp-Agents-cellAsked">{asked.text}</p>}
        <div role="status">
          {asked ? (
            <Progress>{progressLabel(session, asked.turn, latest)}</Progress>
          ) : (
            <Result {...{ edit, services, session }} />
          )}
        </div>
        {asked && <PendingRequest />}
      </SurroundingsContext.Provider>
    </ChatContext.Provider>
  );
}

/** Subscribing also tells the server that someone is here to answer requests. */
function useRows({ client }: InlineServices, id: string): readonly Row[] {
  const [rows, setRows] = useState<readonly Row[]>([]);
  useEffect(() => {
    const { transcript, lease } = client.watch(id);
    const unsubscribe = transcript.view.subscribe(() => setRows(transcript.view.get().rows));
    return () => {
      unsubscribe();
      lease.dispose();
    };
  }, [client, id]);
  return rows;
}

function progressLabel(session: Session, turn: string | null, latest: Row | undefined): string {
  if (session.requests.length > 0) {
    return trans.__('Waiting for your answer');
  } else if (session.queue.find(each => each.turn === turn)?.held) {
    return trans.__('The queue is held. Open the chat to resume it.');
  } else if (session.running && session.running !== turn && turn) {
    return trans.__('Waiting for the agent to finish another turn…');
  } else if (latest?.type === 'notice') {
    return latest.event.text;
  }
  const starting = session.state === 'starting';
  const doing = starting ? trans.__('Starting…') : trans.__('Working…');
  return latest?.type === 'tool' ? latest.event.title : doing;
}

function Result({ edit, services, session }: Props & { session: Session }) {
  const { turns, cells, error } = useValue(edit.state);
  const last = turns.at(-1);
  if (!last) {
    return null;
  }
  const { others } = edit;
  const removed = cells.filter(cell => cell.status === 'removed').length;
  const more = others.length > NAMED ? ', …' : '';
  const notes = [
    cells.length === 0 && !error && trans.__('No cell was changed.'),
    cells.length - removed > 1 && trans.__('%1 cells were changed.', cells.length - removed),
    removed > 0 && trans._n('%1 cell was deleted.', '%1 cells were deleted.', removed),
    others.length > 0 && trans.__('Also changed: %1.', others.slice(0, NAMED).join(', ') + more)
  ].filter(Boolean);
  const review = { session: session.id, turn: turns.length === 1 ? last.id : undefined };
  const worthReview =
    others.length + removed > 0 || cells.length > 1 || (error && cells.length > 0);
  return (
    <>
      {last.reply && (
        <div className="jp-Agents-cellReply" tabIndex={0}>
          <Markdown text={last.reply} />
        </div>
      )}
      {(notes.length > 0 || worthReview) && (
        <p className="jp-Agents-actions">
          <small>{notes.join(' ')}</small>
          {worthReview && (
            <Button onClick={() => services.commands.execute(CommandIDs.review, review)}>
              {trans.__('Review')}
            </Button>
          )}
        </p>
      )}
    </>
  );
}
