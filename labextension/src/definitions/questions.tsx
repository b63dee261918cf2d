/** What a person is asked before a definition is saved, or deleted. */
import React from 'react';

import type { DefinitionSource, DefinitionVerdict } from '../client/types';
import { Sentence } from '../common/controls';
import { agrees } from '../common/dialog';
import { trans } from '../translation';

/** Whether a new definition should take this name, given what the server says of it. */
export async function mayTakeName(name: string, verdict: DefinitionVerdict) {
  if (verdict.barred) {
    const body = <Sentence text={verdict.barred} />;
    return agrees(trans.__('Save an agent that cannot start?'), body, trans.__('Save Anyway'));
  }
  return (
    !verdict.replaces ||
    agrees(
      trans.__('Replace the built-in %1?', verdict.replaces),
      trans.__(
        '“%1” is the name of a built-in agent, whose sessions would use your definition until you delete it. Pick another name to have both.',
        name
      ),
      trans.__('Replace')
    )
  );
}

export function mayOverwrite(theirs: DefinitionSource) {
  const body = (
    <div className="jp-Agents-dialog">
      <p>{trans.__('Its file has changed since you opened it, and now reads:')}</p>
      <pre className="jp-Agents-otherText" tabIndex={0}>
        {theirs.text}
      </pre>
    </div>
  );
  return agrees(trans.__('Overwrite “%1”?', theirs.name), body, trans.__('Overwrite'));
}

export function mayDelete(name: string) {
  return agrees(
    trans.__('Delete “%1”?', name),
    trans.__('Its file is deleted for good. Its sessions keep their transcripts.'),
    trans.__('Delete')
  );
}
