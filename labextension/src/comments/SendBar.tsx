/** Under a review: the comments that wait, in whatever file, and the button that sends them all. */
import React, { useState } from 'react';

import { CommandIDs } from '../common/commands';
import { Button, Disclosure, Icon } from '../common/controls';
import { sendIcon } from '../common/icons';
import { attempt } from '../common/report';
import { prompted } from '../panels/prompted';
import { trans } from '../translation';
import { useView } from '../views/context';
import { Pending } from '../views/loading';
import { PathName } from '../views/PathName';
import { isWaiting, useComments } from './threads';
import { ThreadView } from './ThreadView';

export function SendBar() {
  const { client, commands } = useView();
  const { session, threads, loaded } = useComments();
  const [open, setOpen] = useState(false);
  const waiting = threads.filter(isWaiting);
  const comments = waiting.flatMap(thread => thread.comments.filter(comment => !comment.sent));
  const typed = waiting.flatMap(thread => thread.drafts).filter(([, { text }]) => text).length;
  if (loaded.error !== undefined) {
    return <Pending of={loaded} />;
  }
  if (comments.length + typed === 0) {
    return null;
  }

  const send = async () => {
    const body = { comments: comments.map(({ id }) => id) };
    const sending = client.api.post('/sessions/{session}/review/send', { session, body });
    const sent = await attempt(trans.__('Could not send the comments'), sending);
    await loaded.reload();
    if (sent) {
      await commands.execute(CommandIDs.open, { id: session });
      prompted.emit(session);
    }
  };
  const counts = [
    comments.length > 0 && trans._n('%1 comment', '%1 comments', comments.length),
    typed > 0 && trans._n('%1 unfinished', '%1 unfinished', typed)
  ];
  return (
    <footer className="jp-Agents-sendBar" role="group" aria-label={trans.__('Comments to send')}>
      {open && (
        <div className="jp-Agents-scroll" tabIndex={0}>
          {waiting.map(thread => (
            <div key={thread.key}>
              <PathName path={thread.spot.path} />
              <ThreadView thread={thread} />
            </div>
          ))}
        </div>
      )}
      <div>
        <Disclosure open={open} onToggle={setOpen}>
          <span className="jp-Agents-line">{counts.filter(Boolean).join(', ')}</span>
        </Disclosure>
        <Button needs="editor" primary disabled={comments.length === 0} onClick={send}>
          <Icon icon={sendIcon} />
          {trans.__('Send to Agent')}
        </Button>
      </div>
    </footer>
  );
}
