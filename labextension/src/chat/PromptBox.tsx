/**
 * Where a prompt is typed, with the settings of the next turn and the buttons to send and
 * interrupt.
 */
import { stopIcon } from '@jupyterlab/ui-components';
import React, { type RefObject } from 'react';

import { useMayEdit } from '../client/role';
import { isOnTrial } from '../client/sessions';
import type { Session } from '../client/types';
import { CommandIDs } from '../common/commands';
import { Callout, IconButton } from '../common/controls';
import { useSession, useValue } from '../common/hooks';
import { attemptsIcon, scheduleIcon, sendIcon, taskIcon } from '../common/icons';
import { useReferences } from '../context/Chips';
import { useCompletion } from '../context/Completion';
import { useAttachments } from '../exchange/Attachments';
import { useChat } from '../panels/context';
import { draftsOf, useDraft } from '../panels/drafts';
import { startTask } from '../tasks/actions';
import { runOwnCommand } from '../tasks/cancelCommand';
import { trans } from '../translation';
import { HIDDEN, isMasked } from './masked';
import { Settings } from './Settings';
import { TextBox } from './TextBox';
import { UsageRing } from './UsageRing';

type Input = RefObject<HTMLTextAreaElement>;

export function PromptBox({ input }: { input: Input }) {
  const { id, client } = useChat();
  const session = useSession(client, id);
  return useMayEdit() && session && <Box input={input} session={session} />;
}

function Box({ input, session }: { input: Input; session: Session }) {
  const chat = useChat();
  const { id, client, commands, pointers, send, focusPrompt } = chat;
  const [text, setText] = useDraft(id, 'prompt', input);
  const references = useReferences();
  const attachments = useAttachments(input);
  const completion = useCompletion(input, text, setText);
  const masked = isMasked(text, useValue(pointers.added(id)));

  const busy =
    session.running !== null ||
    (session.state === 'starting' && session.queue.some(({ held }) => !held));
  const onTrial = isOnTrial(session);
  const type = (next: string) => {
    setText(next);
    // A stopped agent starts while its prompt is typed. A failure shows on sending.
    if (session.state === 'stopped' && !text) {
      client.api.act(id, 'warm').catch(() => undefined);
    }
  };
  const submit = async (asTask = false) => {
    focusPrompt();
    if (runOwnCommand(chat, text)) {
      setText('');
    } else if (text.trim()) {
      setText('');
      const sent = await references.sendWith(context =>
        attachments.sendWith(files =>
          asTask
            ? startTask(chat, text, [...context, ...files])
            : send(text, [...context, ...files])
        )
      );
      if (!sent) {
        draftsOf(id).putBack('prompt', text);
      }
    }
  };
  const schedule = async () => {
    if (await commands.execute(CommandIDs.schedule, { id, text })) {
      setText('');
    }
    focusPrompt();
  };
  /** The text stays in the box until the attempts have it. */
  const tryWays = async () => {
    const started = await references.sendWith(context =>
      attachments.sendWith(
        files =>
          commands.execute(CommandIDs.tryWays, {
            id,
            text,
            context: [...context, ...files]
          }) as Promise<boolean>
      )
    );
    if (started && draftsOf(id).get('prompt')?.text === text) {
      setText('');
    }
  };
  const interrupt = () => {
    focusPrompt();
    if (busy) {
      void commands.execute(CommandIDs.interrupt, { id });
    }
  };

  return (
    <div className="jp-Agents-promptBox">
      {completion.list}
      {masked && (
        <div className="jp-Agents-maskedNote" role="status">
          <Callout
            level="warning"
            text={trans.__(
              'A secret in this prompt or its context reads %1, which is all that the agent would get. Put the secret back before you send it.',
              HIDDEN
            )}
          />
        </div>
      )}
      {references.chips}
      {attachments.chips}
      <TextBox
        {...completion.props}
        ref={input}
        aria-label={trans.__('Prompt')}
        placeholder={
          busy
            ? trans.__('Queue another prompt…')
            : trans.__('Ask %1… (@ files, / commands)', session.agent_title)
        }
        value={text}
        onText={type}
        onEnter={event => void submit(event.altKey)}
        onEscape={interrupt}
      />
      <div className="jp-Agents-promptBar">
        {attachments.button}
        <Settings session={session} />
        {session.usage && <UsageRing usage={session.usage} />}
        {busy && (
          <IconButton icon={stopIcon} label={trans.__('Interrupt (Esc)')} onClick={interrupt} />
        )}
        {!onTrial && !session.task && !session.temporary && (
          <IconButton
            icon={scheduleIcon}
            label={trans.__('Schedule…')}
            disabled={!text.trim()}
            onClick={schedule}
          />
        )}
        {!onTrial && (
          <IconButton
            icon={taskIcon}
            label={trans.__('Run in background (Alt+Enter)')}
            disabled={!text.trim()}
            onClick={() => void submit(true)}
          />
        )}
        {!chat.beside && !onTrial && !busy && (
          <IconButton
            icon={attemptsIcon}
            label={trans.__('Try Several Ways…')}
            disabled={!text.trim()}
            onClick={tryWays}
          />
        )}
        <IconButton
          icon={sendIcon}
          label={busy ? trans.__('Queue (Enter)') : trans.__('Send (Enter)')}
          data-primary
          disabled={!text.trim()}
          onClick={() => void submit()}
        />
      </div>
    </div>
  );
}
