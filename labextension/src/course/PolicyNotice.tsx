/** Says what the site's policy means for this person just now. A viewer is shown nothing. */
import React, { useState } from 'react';

import type { AgentsClient } from '../client/client';
import { hubHost, useMayEdit } from '../client/role';
import { Callout, Disclosure } from '../common/controls';
import { useValue } from '../common/hooks';
import { trans } from '../translation';

const COMPACT = new Intl.NumberFormat(undefined, { notation: 'compact' });

export function PolicyNotice({ client }: { client: AgentsClient }) {
  const policy = useValue(client.policy);
  const [open, setOpen] = useState(false);
  const mayEdit = useMayEdit();
  if (!policy || !mayEdit) {
    return null;
  }

  const { today, instructions } = policy;
  const refusal = policy.off ?? policy.exhausted;
  const used = [
    policy.turns_per_day !== null &&
      trans._n('%2 of %1 turn', '%2 of %1 turns', policy.turns_per_day, today.turns),
    policy.tokens_per_day !== null &&
      trans.__(
        '%1 of %2 tokens',
        COMPACT.format(today.tokens),
        COMPACT.format(policy.tokens_per_day)
      )
  ].filter(Boolean);
  // On a student's server, an instructor would take the count for the student's.
  const usedLine = hubHost()
    ? trans.__('Used by you today: %1', used.join(', '))
    : trans.__('Used today: %1', used.join(', '));
  return (
    <div className="jp-Agents-policy">
      <div aria-live="polite">{refusal && <Callout level="warning" text={refusal} />}</div>
      {!refusal && (used.length > 0 || instructions) && (
        <div className="jp-Agents-policyLine">
          {used.length > 0 && <span>{usedLine}</span>}
          {instructions && (
            <Disclosure open={open} onToggle={setOpen}>
              {trans.__('Course instructions')}
            </Disclosure>
          )}
          {instructions && open && <blockquote tabIndex={0}>{instructions}</blockquote>}
        </div>
      )}
    </div>
  );
}
