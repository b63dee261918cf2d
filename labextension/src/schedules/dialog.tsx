/** The dialog that schedules a prompt, or edits a schedule. */
import { Dialog } from '@jupyterlab/apputils';
import React, { useEffect, useState } from 'react';

import type { AgentsClient } from '../client/client';
import { messageOf } from '../client/errors';
import type { Reply } from '../client/routes';
import type { Schedule, Session } from '../client/types';
import { Callout } from '../common/controls';
import { LiveDialog } from '../common/dialog';
import { useValue } from '../common/hooks';
import { Unattended } from './Unattended';
import { trans } from '../translation';
import { listing } from './listing';
import { type Repeat, timesOf, type When, whenOf } from './when';

const TYPING_MS = 200;

interface Subject {
  client: AgentsClient;
  session: Session;
  text: string;
  /** The one to edit. */
  schedule: Schedule | null;
}

/** Resolves to whether the schedule was stored. */
export async function showScheduleDialog(subject: Subject): Promise<boolean> {
  let stored = false;
  const done = () => {
    stored = true;
    dialog.resolve(0);
  };
  const dialog: LiveDialog = new LiveDialog(
    subject.schedule ? trans.__('Edit Schedule') : trans.__('Schedule a Prompt'),
    <Form {...subject} offer={accept => dialog.offer(accept)} onDone={done} />,
    [
      Dialog.cancelButton(),
      Dialog.okButton({ label: subject.schedule ? trans.__('Save') : trans.__('Schedule') })
    ]
  );
  dialog.offer(null);
  await dialog.launch();
  return stored;
}

function Form(
  props: Subject & { offer: (accept: (() => void) | null) => void; onDone: () => void }
) {
  const { client, session, schedule, offer, onDone } = props;
  const [text, setText] = useState(props.text);
  const [first] = useState(() => whenOf(schedule));
  const [when, setWhen] = useState(first);
  const [permissions, setMode] = useState((schedule ?? session.settings).permissions);
  const [fault, setFault] = useState<string | null>(null);
  const [saving, setSaving] = useState(false);
  const { caveat } = useValue(listing);
  const times = timesOf(when);
  // A time that was left alone is not sent, since it may have passed.
  const retimed = !schedule || JSON.stringify(times) !== JSON.stringify(timesOf(first));

  const save = async () => {
    setSaving(true);
    try {
      const body = { text, permissions, ...(retimed && times) };
      await (schedule
        ? client.api.patch('/schedules/{schedule}', { schedule: schedule.id, body })
        : client.api.post('/schedules', { body: { ...body, session: session.id } }));
      onDone();
    } catch (error) {
      setFault(messageOf(error));
      setSaving(false);
    }
  };
  useEffect(() => offer(text.trim() && times && !saving ? () => void save() : null));

  const me = client.status.get()?.user.username;
  return (
    <div className="jp-Agents-dialog jp-Agents-scheduleForm">
      <section>
        <label className="jp-Agents-field">
          {trans.__('Prompt')}
          <textarea
            className="jp-Agents-input"
            rows={3}
            value={text}
            onChange={event => setText(event.target.value)}
          />
        </label>
        <small>
          {trans.__(
            'Each run is a turn in “%1”. Only this text is sent, so name any files in it.',
            session.title
          )}
        </small>
      </section>
      <section>
        <WhenFields
          when={when}
          onChange={change => {
            setWhen({ ...when, ...change });
            setFault(null);
          }}
        />
        <NextTimes client={client} times={times} known={retimed ? null : schedule} said={fault} />
      </section>
      <Unattended client={client} mode={permissions} onMode={setMode} />
      {caveat && <Callout level="info" text={caveat} />}
      {schedule && session.account?.payer && schedule.owner.username !== me && (
        <small>{trans.__('Once you save it, it runs on your account.')}</small>
      )}
      {fault && (
        <div role="alert">
          <Callout level="error" text={fault} />
        </div>
      )}
    </div>
  );
}

function WhenFields({ when, onChange }: { when: When; onChange: (change: Partial<When>) => void }) {
  const { repeat } = when;
  const repeats: Record<Repeat, string> = {
    once: trans.__('Once'),
    hour: trans.__('Every hour'),
    day: trans.__('Every day'),
    weekdays: trans.__('Every weekday'),
    week: trans.__('Every week'),
    cron: trans.__('Custom')
  };
  const dayName = (day: number) =>
    new Date(2023, 0, 1 + day).toLocaleDateString(undefined, { weekday: 'long' }); // from a Sunday
  const bound = (name: keyof When) => ({
    className: 'jp-Agents-input',
    value: when[name],
    onChange: (event: { target: { value: string } }) => onChange({ [name]: event.target.value })
  });
  const field = (label: string, control: React.JSX.Element) => (
    <label className="jp-Agents-field">
      {label}
      {control}
    </label>
  );
  return (
    <div className="jp-Agents-when">
      {field(
        trans.__('When'),
        <select
          {...bound('repeat')}
          onChange={event =>
            onChange({
              repeat: event.target.value as Repeat,
              cron: timesOf(when)?.cron ?? (when.cron || '0 9 * * 1-5')
            })
          }
        >
          {Object.entries(repeats).map(([value, label]) => (
            <option key={value} value={value}>
              {label}
            </option>
          ))}
        </select>
      )}
      {repeat === 'once' && field(trans.__('Date'), <input type="date" {...bound('date')} />)}
      {repeat === 'week' &&
        field(
          trans.__('Day'),
          <select {...bound('weekday')}>
            {[1, 2, 3, 4, 5, 6, 0].map(day => (
              <option key={day} value={day}>
                {dayName(day)}
              </option>
            ))}
          </select>
        )}
      {repeat === 'cron'
        ? field(trans.__('Cron expression'), <input spellCheck={false} {...bound('cron')} />)
        : repeat !== 'hour' && field(trans.__('Time'), <input type="time" {...bound('time')} />)}
    </div>
  );
}

type Timing = Reply<'/schedule-times'>;

function NextTimes(props: {
  client: AgentsClient;
  times: ReturnType<typeof timesOf>;
  known: Timing | null;
  /** A refusal that the dialog shows already. */
  said: string | null;
}) {
  const { client, times, known, said } = props;
  const { at, cron, timezone } = times ?? {};
  const [asked, setAsked] = useState<Timing | string | null>(null);
  useEffect(() => {
    let current = true;
    const show = (value: Timing | string | null) => current && setAsked(value);
    const ask = () =>
      timezone
        ? client.api
            .get('/schedule-times', { at, cron, timezone })
            .then(show, (error: unknown) => show(messageOf(error)))
        : show(null);
    const timer = window.setTimeout(() => void ask(), TYPING_MS);
    return () => {
      current = false;
      window.clearTimeout(timer);
    };
  }, [client, at, cron, timezone]);
  const timing = typeof asked === 'string' ? (known ?? asked) : asked;
  return (
    <div className="jp-Agents-nextTimes" role="status" aria-label={trans.__('Next times')}>
      {typeof timing === 'string'
        ? timing !== said && <Callout level="warning" text={timing} />
        : timing && (
            <>
              <p>{timing.words}</p>
              {cron && <small>{trans.__('Next: %1', timing.upcoming.join(' · '))}</small>}
            </>
          )}
    </div>
  );
}
