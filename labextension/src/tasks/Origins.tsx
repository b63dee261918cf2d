/** Links from a task's session to its parent, and from a task's request to the task. */
import React from 'react';

import { Icon } from '../common/controls';
import { useSession } from '../common/hooks';
import { taskIcon } from '../common/icons';
import { useChat } from '../panels/context';
import { trans } from '../translation';
import { TaskLink } from './LiveTasks';

export function ParentLine() {
  const { id, client } = useChat();
  const parent = useSession(client, id)?.task?.parent;
  return parent && <Origin session={parent} words={trans.__('A background task of')} />;
}

export function AskedBy({ task }: { task: string }) {
  return <Origin session={task} words={trans.__('From the task')} />;
}

function Origin({ session, words }: { session: string; words: string }) {
  const title = useSession(useChat().client, session)?.title;
  return (
    title && (
      <p className="jp-Agents-taskLine jp-Agents-taskOrigin">
        <Icon icon={taskIcon} />
        <small>{words}</small>
        <TaskLink task={session} title={title} />
      </p>
    )
  );
}
