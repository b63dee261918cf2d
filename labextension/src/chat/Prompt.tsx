/** A prompt in the transcript, with the ways to go back to it. */
import { editIcon } from '@jupyterlab/ui-components';
import React, { useState, useSyncExternalStore } from 'react';

import { useMayEdit } from '../client/role';
import type { RowOf } from '../client/rows';
import { isOnTrial } from '../client/sessions';
import { CommandIDs } from '../common/commands';
import { Avatar, Disclosure, IconButton, Progress } from '../common/controls';
import { attemptsIcon, forkIcon } from '../common/icons';
import { whenLabel } from '../common/measures';
import { attempt } from '../common/report';
import { Chips } from '../context/Chips';
import { Attached } from '../exchange/Attachments';
import { useChat } from '../panels/context';
import { draftsOf } from '../panels/drafts';
import { NameOffer } from '../people/name';
import { trans } from '../translation';
import { PromptEditor } from './PromptEditor';
import { isRewound } from './rewinding';

/** A prompt with more characters or lines than these is folded. */
const LONG_PROMPT = { characters: 1200, lines: 14 };

export function Prompt({ row: { event, steers } }: { row: RowOf<'prompt'> }) {
  const { author, text, time, context = [] } = event;
  const { id, client, commands, pointers } = useChat();
  const turn = event.turn ?? '';
  const [box, drafts] = [`edit:${turn}` as const, draftsOf(id)];
  const [pressed, setPressed] = useState(false);
  const [rewinding, setRewinding] = useState(false);
  const standing = useSyncExternalStore(client.sessions.subscribe, () => {
    const session = client.sessions.get().get(id);
    return !!session && !!turn && !isRewound(session, turn);
  });
  const onTrial = useSyncExternalStore(client.sessions.subscribe, () =>
    isOnTrial(client.sessions.get().get(id))
  );
  const drafted = useSyncExternalStore(drafts.all.subscribe, () => !!drafts.get(box));
  const mayGoBack = useMayEdit() && standing && !steers && !rewinding;

  const edit = () => {
    setPressed(true);
    drafts.set(box, { text });
  };
  const fork = async () => {
    const made = await client.api.post('/sessions/{session}/fork', { session: id, body: { turn } });
    draftsOf(made.id).set('prompt', { text });
    pointers.add(made.id, context);
    await commands.execute(CommandIDs.open, { id: client.remember(made).id });
  };
  return (
    <article className="jp-Agents-prompt" aria-label={trans.__('Prompt from %1', author.name)}>
      <header>
        <Avatar person={author} />
        <span className="jp-Agents-line">{author.name}</span>
        <NameOffer author={author} />
        <time dateTime={time}>{whenLabel(time)}</time>
        {mayGoBack && !drafted && (
          <span className="jp-Agents-promptActions">
            <IconButton
              icon={editIcon}
              label={trans.__('Edit')}
              title={trans.__('Edit this prompt, and go back to before it')}
              onClick={edit}
            />
            {!onTrial && (
              <IconButton
                icon={attemptsIcon}
                label={trans.__('Try Several Ways from Here…')}
                onClick={() => commands.execute(CommandIDs.tryWays, { id, text, turn })}
              />
            )}
            <IconButton
              icon={forkIcon}
              label={trans.__('Fork from Here')}
              onClick={() => attempt(trans.__('Could not fork the session'), fork())}
            />
          </span>
        )}
      </header>
      {mayGoBack && drafted ? (
        <PromptEditor event={event} focus={pressed} onRewinding={setRewinding} />
      ) : (
        <PromptText text={text} />
      )}
      <Chips references={context.filter(each => !each.file)} />
      <Attached context={context} />
      {rewinding && <Progress>{trans.__('Rewinding…')}</Progress>}
    </article>
  );
}

function PromptText({ text }: { text: string }) {
  const [whole, setWhole] = useState(false);
  const start = text.slice(0, LONG_PROMPT.characters).split('\n', LONG_PROMPT.lines).join('\n');
  return (
    <>
      <p>{whole || start === text ? text : `${start}…`}</p>
      {start !== text && (
        <Disclosure open={whole} onToggle={setWhole}>
          {whole ? trans.__('Show less') : trans.__('Show all')}
        </Disclosure>
      )}
    </>
  );
}
