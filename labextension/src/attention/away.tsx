/** “While you were away”: one line above the menus, and the dialog that its Review opens. */
import type { ILabShell } from '@jupyterlab/application';
import { Dialog, Notification } from '@jupyterlab/apputils';
import { closeIcon, ReactWidget } from '@jupyterlab/ui-components';
import type { Widget } from '@lumino/widgets';
import React from 'react';

import { mayEdit } from '../client/role';
import type { Missed } from '../client/types';
import { CommandIDs } from '../common/commands';
import { Button, Callout, Icon, IconButton } from '../common/controls';
import { LiveDialog } from '../common/dialog';
import { agentIcon } from '../common/icons';
import { filesLabel } from '../common/measures';
import { attempt } from '../common/report';
import type { Services } from '../common/services';
import { isText, Stored } from '../common/stored';
import { trans } from '../translation';

function tally(all: Missed[]): string {
  const sum = (count: (each: Missed) => number) => all.reduce((n, each) => n + count(each), 0);
  const [ran, files] = [sum(each => each.ran), sum(each => each.files)];
  const [failed, waiting] = [sum(each => each.failed), sum(each => each.waiting.length)];
  return [
    waiting && trans._n('%1 question waits', '%1 questions wait', waiting),
    ran && trans._n('%1 turn ran', '%1 turns ran', ran),
    failed && trans.__('%1 failed', failed),
    files && trans.__('%1 changed', filesLabel(files))
  ]
    .filter(Boolean)
    .join(' · ');
}

export class AwaySummary {
  private readonly dismissed: Stored<string>;
  private banner: Widget | null = null;

  constructor(
    private readonly services: Services,
    private readonly shell: ILabShell | null
  ) {
    this.dismissed = new Stored(`away:${services.client.api.settings.baseUrl}`, isText);
  }

  /** Show what was missed, unless just that was dismissed before. Gives how many sessions. */
  async show(): Promise<number> {
    const missed = mayEdit() ? (await this.services.client.api.get('/away')).sessions : [];
    const known = this.dismissed.get() ?? '';
    if (missed.every(({ latest }) => known.includes(latest))) {
      return 0;
    }
    const close = () => {
      this.dismissed.set(missed.map(({ latest }) => latest).join('\n'));
      this.banner?.dispose();
    };
    const review = () => {
      close();
      void showDetails(this.services, missed);
    };
    const title = trans.__('While you were away');
    if (!this.shell) {
      const actions = [{ label: trans.__('Review'), callback: review }];
      Notification.info(`${title}: ${tally(missed)}`, { actions, autoClose: 20_000 });
      return missed.length;
    }
    this.banner?.dispose();
    this.banner = ReactWidget.create(
      <section aria-label={title}>
        <Icon icon={agentIcon} />
        <p role="status">
          <strong>{title}</strong> {tally(missed)}
        </p>
        <Button onClick={review}>{trans.__('Review')}</Button>
        <IconButton icon={closeIcon} label={trans.__('Dismiss')} onClick={close} />
      </section>
    );
    this.banner.id = 'jp-agents-away';
    this.banner.addClass('jp-Agents-view');
    this.shell.add(this.banner, 'header');
    // The shell sizes its header when it next lays itself out.
    const layout = this.banner.parent?.parent;
    layout?.fit();
    this.banner.disposed.connect(() => requestAnimationFrame(() => layout?.fit()));
    return missed.length;
  }
}

async function showDetails({ client, commands }: Services, missed: Missed[]): Promise<void> {
  let next: (() => Promise<unknown>) | null = null;
  const go = (command: string, args: Record<string, string | undefined>) => {
    next = () => commands.execute(command, args);
    dialog.resolve(0);
  };
  const dialog: LiveDialog = new LiveDialog(
    trans.__('While you were away'),
    <ul className="jp-Agents-dialog jp-Agents-missed">
      {missed.map(each => (
        <li key={each.session} aria-label={each.title}>
          <h3 className="jp-Agents-line">{each.title}</h3>
          <small>{`${each.agent_title} · ${tally([each])}`}</small>
          {each.paths.length > 0 && (
            <p>{[...each.paths, ...(each.files > each.paths.length ? ['…'] : [])].join(', ')}</p>
          )}
          {each.waiting[0] && <Callout level="info" text={each.waiting[0]} />}
          {(each.error ?? each.paused) && (
            <Callout level="error" text={[each.error, each.paused].filter(Boolean).join(' ')} />
          )}
          <div className="jp-Agents-actions">
            <Button
              primary={each.waiting.length > 0}
              onClick={() => go(CommandIDs.open, { id: each.session })}
            >
              {each.waiting.length > 0 ? trans.__('Answer') : trans.__('Open')}
            </Button>
            {each.reviews.map(({ session, turn }) => (
              <Button
                key={session}
                onClick={() => go(CommandIDs.review, { session, turn: turn ?? undefined })}
              >
                {session === each.session
                  ? trans.__('Review Changes')
                  : trans.__('Review “%1”', client.sessions.get().get(session)?.title)}
              </Button>
            ))}
          </div>
        </li>
      ))}
    </ul>,
    [Dialog.cancelButton({ label: trans.__('Close') })]
  );
  await dialog.launch().then(() => next && attempt(trans.__('Could not open it'), next()));
}
