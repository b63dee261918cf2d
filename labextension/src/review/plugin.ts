/** The commands that open a review, and the merge view for a restore. Their code loads on first use. */
import type { JupyterFrontEndPlugin } from '@jupyterlab/application';

import { CommandIDs, takes } from '../common/commands';
import { reviewIcon } from '../common/icons';
import type { SessionPanels } from '../panels/panels';
import { ISessionPanels } from '../tokens';
import { trans } from '../translation';
import { IViews } from '../views/plugin';
import { addSessionView, type SessionView } from '../views/sessions';
import { Tabs, type Views } from '../views/tabs';
import type { ResolveArgs } from './ResolveView';
import type { ReviewArgs } from './ReviewView';

export const reviewPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-agents:review',
  description: 'Shows what a turn or a session changed, to keep or reject.',
  autoStart: true,
  requires: [IViews, ISessionPanels],
  activate: (app, views: Views, panels: SessionPanels) => {
    const { client } = views.services;
    const review: SessionView<ReviewArgs> = {
      command: CommandIDs.review,
      title: trans.__('Review Changes'),
      caption: trans.__('See what the agent changed, and keep or reject it'),
      describes: {
        turn: trans.__('One turn, instead of them all'),
        path: trans.__('The file to show first'),
        copy: trans.__('If set, what its private copy would change in the project')
      },
      icon: reviewIcon,
      subject: args => args.session,
      label: args => trans.__('Review: %1', client.sessions.get().get(args.session)?.title),
      load: async () => (await import('./ReviewView')).ReviewView
    };
    addSessionView(app, views, panels, review);

    const conflicts = new Tabs<ResolveArgs>(app, views, {
      command: CommandIDs.resolve,
      icon: reviewIcon,
      subject: args => args.restore,
      label: args => (args.redo ? trans.__('Resolve: Redo') : trans.__('Resolve: Undo')),
      load: async () => (await import('./ResolveView')).ResolveView
    });
    conflicts.addCommand(null, {
      label: trans.__('Resolve Conflicts'),
      describedBy: takes({
        restore: ['string', trans.__('The restore or undo to take back')],
        paths: ['array', trans.__('The files in conflict')],
        redo: ['boolean', trans.__('Whether taking it back is a redo')]
      }),
      execute: ({ restore, paths, redo }: Partial<ResolveArgs>) => {
        if (restore && Array.isArray(paths)) {
          conflicts.open({ restore, paths, redo });
        }
      }
    });
  }
};
