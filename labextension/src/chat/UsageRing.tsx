/** A ring that fills as the model's context does, with tokens and cost on hover or focus. */
import React from 'react';

import type { Usage } from '../client/types';
import { costLabel, tokensLabel } from '../common/measures';
import { trans } from '../translation';

const NEARLY_FULL = 85;

export function UsageRing({ usage }: { usage: Usage }) {
  const { context_used: used, context_size: size, cost } = usage;
  const percent = used && size ? Math.min(Math.round((100 * used) / size), 100) : 0;
  const lines = [
    used && size
      ? trans.__(
          'Context: %1 used (%2 of %3 tokens)',
          `${percent}%`,
          tokensLabel(used),
          tokensLabel(size)
        )
      : '',
    trans.__(
      'Session: %1 tokens in, %2 out',
      tokensLabel(usage.input_tokens),
      tokensLabel(usage.output_tokens)
    ),
    cost ? trans.__('Cost: %1', costLabel(cost)) : ''
  ].filter(Boolean);
  return (
    <div
      className="jp-Agents-usage"
      role="img"
      aria-label={lines.join('. ')}
      tabIndex={0}
      data-full={percent >= NEARLY_FULL}
    >
      <svg viewBox="0 0 16 16">
        <circle cx="8" cy="8" r="6" />
        <circle cx="8" cy="8" r="6" pathLength="100" strokeDasharray={`${percent} 100`} />
      </svg>
      {size ? !!used && `${percent}%` : tokensLabel(usage.input_tokens + usage.output_tokens)}
      <div>{lines.join('\n')}</div>
    </div>
  );
}
