/** The bar above a document whose file could not be merged or saved, with the ways out. */
import type { DocumentRegistry, DocumentWidget } from '@jupyterlab/docregistry';
import { closeIcon, ReactWidget } from '@jupyterlab/ui-components';
import React, { useLayoutEffect, useRef } from 'react';

import { CommandIDs } from '../common/commands';
import { Button, Icon, IconButton } from '../common/controls';
import { useValue } from '../common/hooks';
import { warningIcon } from '../common/icons';
import { attempt } from '../common/report';
import type { Services } from '../common/services';
import { dismiss, type Trouble, troubleOf } from '../documents/trouble';
import { trans } from '../translation';

type Context = DocumentRegistry.Context;
type Action = [label: string, run: () => Promise<unknown>];

export function addBar(document: DocumentWidget, services: Services): void {
  // Lumino positions the bar absolutely, and must be told how tall the wrapped text has become.
  const resize = (height: number): void => {
    bar.node.style.minHeight = `${height}px`;
    document.contentHeader.fit();
    document.fit();
  };
  const bar = ReactWidget.create(
    <Bar context={document.context} services={services} resize={resize} />
  );
  document.contentHeader.addWidget(bar);
}

function Bar(props: { context: Context; services: Services; resize: (height: number) => void }) {
  const { context, services, resize } = props;
  const trouble = useValue(troubleOf(context));
  const node = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => resize(node.current?.offsetHeight ?? 0));
    observer.observe(node.current!);
    return () => observer.disconnect();
  }, [resize]);

  const [text, actions] = trouble ? describe(trouble, context, services) : ['', []];
  return (
    <div ref={node} role="alert">
      {trouble && (
        <div className="jp-Agents-trouble">
          <Icon icon={warningIcon} />
          <p>{text}</p>
          <div className="jp-Agents-actions">
            {actions.map(([label, run]) => (
              <Button needs="editor" key={label} onClick={() => void attempt(label, run())}>
                {label}
              </Button>
            ))}
            <IconButton
              icon={closeIcon}
              label={trans.__('Dismiss')}
              onClick={() => dismiss(context)}
            />
          </div>
        </div>
      )}
    </div>
  );
}

function describe(trouble: Trouble, context: Context, services: Services): [string, Action[]] {
  const { commands } = services;
  const { cause = '', version } = trouble;
  const who = trouble.agent ?? trans.__('Another program');
  // JupyterLab shows why a save failed, and cancelling one is no failure.
  const save = () => context.save().catch(() => undefined);
  const comparing: Action[] = version
    ? [[trans.__('Compare'), () => compare(context, version, services)]]
    : [];
  switch (trouble.kind) {
    case 'conflict':
      return [
        version
          ? trans.__('%1 changed lines that were being edited here. The typed text stays.', who)
          : trans.__(
              '%1 changed lines that were being edited here, and that is not recorded.',
              who
            ),
        comparing
      ];
    case 'changed':
      return [
        trans.__('%1 changed this file while it has unsaved edits here.', who),
        [...comparing, [trans.__('Reload'), () => commands.execute('docmanager:reload')]]
      ];
    case 'broken': {
      const show = () => commands.execute(CommandIDs.fileHistory, { path: context.path, version });
      return [
        trans.__('%1 broke this file, so you see the last good version. %2', who, cause),
        [
          [trans.__('Restore This Version'), save],
          ...(version ? [[trans.__('Show Broken File'), show] satisfies Action] : [])
        ]
      ];
    }
    case 'deleted':
      return [trans.__('%1 deleted or moved this file.', who), [[trans.__('Save It Again'), save]]];
    case 'unsaved':
      return [cause, [[trans.__('Try Again'), save]]];
  }
}

/** History compares versions, so what is typed here becomes one first. */
async function compare(context: Context, version: string, services: Services): Promise<void> {
  const { client, commands } = services;
  const { path, model } = context;
  if (model.collaborative) {
    await context.save();
  } else {
    await client.api.post('/history/unsaved', { body: { path, content: model.toString() } });
  }
  const [mine] = (await client.api.get('/history/versions', { path, limit: 1 })).versions;
  await commands.execute(CommandIDs.fileHistory, { path, version, compare: mine?.id });
}
