/** Checks a notebook in a fresh kernel: progress in a notification, and the findings in a dialog. */
import { Dialog, Notification } from '@jupyterlab/apputils';
import type { NotebookPanel } from '@jupyterlab/notebook';
import React from 'react';

import type { Reply } from '../client/routes';
import { Button, Callout } from '../common/controls';
import { LiveDialog } from '../common/dialog';
import type { Services } from '../common/services';
import { scrollToCell } from '../documents/scrolling';
import { trans } from '../translation';

type Check = Reply<'/notebooks/check'>;

const TOAST_MS = 8000;

export async function checkNotebook(panel: NotebookPanel, services: Services): Promise<void> {
  const { client } = services;
  const { path } = panel.context;
  let cancelled = false;
  const cancel = () => {
    cancelled = true;
    void client.api.delete('/notebooks/check', { path }).catch(() => undefined);
  };
  const id = Notification.emit(trans.__('Copying the project to check %1…', path), 'in-progress', {
    autoClose: false,
    actions: [{ label: trans.__('Cancel'), callback: cancel }]
  });
  let check: Check;
  try {
    await panel.context.save();
    check = await client.api.post('/notebooks/check', { body: { path } });
    while (check.state !== 'ended') {
      if (check.state === 'running') {
        const { done, total } = check;
        const message = trans.__('Checking %1: %2 of %3 cells have run', path, done, total);
        Notification.update({ id, message, progress: done / total });
      }
      check = await client.api.get('/notebooks/check', { path });
    }
  } catch (error) {
    if (cancelled) {
      return;
    }
    throw error;
  } finally {
    Notification.dismiss(id);
  }
  if (!check.failure && check.differences.length === 0) {
    const message = trans.__('%1 runs in a fresh kernel, and gives the outputs that it has.', path);
    Notification.success(message, { autoClose: TOAST_MS });
    return;
  }
  // A dialog that opened by itself, perhaps much later, would take the keys from a typist.
  const summary = check.failure
    ? trans.__('%1 fails in a fresh kernel.', path)
    : trans.__('%1 gives other outputs in a fresh kernel.', path);
  Notification.warning(summary, {
    autoClose: false,
    actions: [{ label: trans.__('Show'), callback: () => show(check, panel) }]
  });
}

function show({ failure, differences }: Check, panel: NotebookPanel): void {
  const heading = (cell: number, text: string) => {
    const go = () => {
      dialog.reject();
      if (!panel.isDisposed) {
        panel.content.activeCellIndex = cell - 1;
        void scrollToCell(panel.content, cell - 1);
      }
    };
    return (
      <Callout level={cell === failure?.cell ? 'error' : 'warning'} text={text}>
        <Button onClick={go}>{trans.__('Go to Cell')}</Button>
      </Callout>
    );
  };
  const body = (
    <div className="jp-Agents-dialog jp-Agents-check">
      {failure && (
        <section>
          {heading(failure.cell, trans.__('Cell %1 fails.', failure.cell))}
          <pre>{failure.error}</pre>
        </section>
      )}
      {differences.map(({ cell, saved, fresh }) => (
        <section key={cell}>
          {heading(cell, trans.__('The output of cell %1 differs.', cell))}
          <h4>{trans.__('In the notebook')}</h4>
          <pre>{saved || trans.__('(none)')}</pre>
          <h4>{trans.__('In a fresh kernel')}</h4>
          <pre>{fresh || trans.__('(none)')}</pre>
        </section>
      ))}
    </div>
  );
  const dialog: LiveDialog = new LiveDialog(trans.__('Check in a Fresh Kernel'), body, [
    Dialog.cancelButton({ label: trans.__('Close') })
  ]);
  void dialog.launch();
}
