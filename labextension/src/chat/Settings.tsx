/** The pickers for the next turn's permissions, model and effort. */
import React from 'react';

import type { Permissions, Session } from '../client/types';
import { useValue } from '../common/hooks';
import { attempt } from '../common/report';
import { useChat } from '../panels/context';
import { trans } from '../translation';
import { type Choice, Picker } from './Picker';

/** Planning is picked like the permissions, which return once the plan is approved. */
type Mode = Permissions | 'plan';

function modeChoices(): Choice<Mode>[] {
  return [
    {
      value: 'read-only',
      label: trans.__('Read only'),
      description: trans.__('Reads and answers, and changes nothing')
    },
    {
      value: 'plan',
      label: trans.__('Plan first'),
      description: trans.__('Changes nothing until you approve its plan')
    },
    {
      value: 'ask',
      label: trans.__('Ask first'),
      description: trans.__('Asks before it edits a file or runs a command')
    },
    {
      value: 'edit',
      label: trans.__('Edit files'),
      description: trans.__('Edits the project’s files freely, and asks for the rest')
    },
    {
      value: 'auto',
      label: trans.__('Never ask'),
      description: trans.__('Runs anything without asking. Undo covers only the project’s files.')
    }
  ];
}

function effortChoices(efforts: string[]): Choice<string | null>[] {
  const known: Record<string, [string, string]> = {
    none: [trans.__('No thinking'), trans.__('Answers at once')],
    minimal: [trans.__('Minimal effort'), trans.__('Hardly thinks first')],
    low: [trans.__('Low effort'), trans.__('Quick, for simple tasks')],
    medium: [trans.__('Medium effort'), trans.__('Balances speed and depth')],
    high: [trans.__('High effort'), trans.__('Thinks longer, for hard tasks')],
    xhigh: [trans.__('Very high effort'), trans.__('Slower still, and uses more tokens')],
    max: [trans.__('Most effort'), trans.__('Thinks for as long as it needs')]
  };
  return [
    {
      value: null,
      label: trans.__('Default effort'),
      description: trans.__('The agent’s own choice')
    },
    ...efforts.map(value => ({
      value,
      label: known[value]?.[0] ?? value,
      description: known[value]?.[1]
    }))
  ];
}

export function Settings({ session: { settings, models } }: { session: Session }) {
  const { id, client } = useChat();
  const allowed = useValue(client.policy)?.permissions;
  const change = (body: Partial<Session['settings']>) =>
    void attempt(
      trans.__('Could not change the setting'),
      client.api.patch('/sessions/{session}', { session: id, body })
    );

  const isAllowed = (mode: Mode) => allowed?.includes(mode === 'plan' ? 'ask' : mode) ?? true;
  const chooseMode = (mode: Mode) => {
    if (mode !== 'plan') {
      change({ permissions: mode, planning: false });
    } else if (settings.permissions === 'read-only') {
      change({ permissions: 'ask', planning: true }); // Otherwise no plan could be carried out.
    } else {
      change({ planning: true });
    }
  };

  const model = models.find(each => (settings.model ? each.id === settings.model : each.default));
  const modelChoices: Choice<string | null>[] = models.map(each => ({
    value: each.id,
    label: each.label,
    description: each.default ? trans.__('The agent’s default') : undefined
  }));
  if (!models.some(each => each.default)) {
    modelChoices.unshift({ value: null, label: trans.__('Default model') });
  }
  const chooseModel = (chosen: string | null) => {
    const efforts = models.find(each => each.id === chosen)?.efforts ?? [];
    change({ model: chosen, effort: efforts.find(each => each === settings.effort) ?? null });
  };

  return (
    <div className="jp-Agents-settings">
      <Picker
        label={trans.__('Permissions')}
        choices={modeChoices().filter(({ value }) => isAllowed(value))}
        value={settings.planning ? 'plan' : settings.permissions}
        onChoose={chooseMode}
      />
      {models.length > 0 && (
        <Picker
          label={trans.__('Model')}
          choices={modelChoices}
          value={model?.id ?? settings.model}
          onChoose={chooseModel}
        />
      )}
      {model && model.efforts.length > 0 && (
        <Picker
          label={trans.__('Effort')}
          choices={effortChoices(model.efforts)}
          value={settings.effort}
          onChoose={effort => change({ effort })}
        />
      )}
    </div>
  );
}
