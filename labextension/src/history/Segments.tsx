/** A few buttons of which one is pressed. */
import React from 'react';

import { Button } from '../common/controls';

export function Segments<T extends string>(props: {
  label: string;
  choices: Partial<Record<T, string | false>>;
  value: T;
  onChange: (value: T) => void;
}) {
  const { label, choices, value, onChange } = props;
  return (
    <div className="jp-Agents-segments" role="group" aria-label={label}>
      {(Object.keys(choices) as T[]).map(
        choice =>
          choices[choice] && (
            <Button key={choice} aria-pressed={choice === value} onClick={() => onChange(choice)}>
              {choices[choice]}
            </Button>
          )
      )}
    </div>
  );
}
