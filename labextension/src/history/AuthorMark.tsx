/** An author as a mark and as words, with how sure history is. */
import React from 'react';

import type { Author } from '../client/types';
import { Avatar, Icon } from '../common/controls';
import { agentIcon } from '../common/icons';
import { doubtOf } from './words';

export function AuthorMark({ author: { kind, username, name } }: { author: Author }) {
  return kind === 'person' ? (
    <Avatar person={{ username: username ?? '', name: name ?? '' }} />
  ) : (
    <span className="jp-Agents-avatar" data-author={kind} aria-hidden>
      {kind === 'agent' ? <Icon icon={agentIcon} /> : '?'}
    </span>
  );
}

export function Doubt({ author }: { author: Author }) {
  const doubt = doubtOf(author);
  return (
    doubt && (
      <span className="jp-Agents-badge" data-certainty={author.certainty} title={doubt.reason}>
        {doubt.label}
      </span>
    )
  );
}
