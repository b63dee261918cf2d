/** Makes a viewer's documents read-only, and tells a Hub's visitors where and what they are. */
import { EditorState, Prec } from '@codemirror/state';
import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { Notification } from '@jupyterlab/apputils';
import { EditorExtensionRegistry, IEditorExtensionRegistry } from '@jupyterlab/codemirror';
import { PageConfig } from '@jupyterlab/coreutils';
import { IDocumentWidgetOpener } from '@jupyterlab/docmanager';
import type { IDocumentWidget } from '@jupyterlab/docregistry';
import { Widget } from '@lumino/widgets';

import { hubHost, mayEdit, role } from '../client/role';
import { IAgentsClient } from '../tokens';
import { trans } from '../translation';

function freeze(widget: IDocumentWidget): void {
  const { model, sessionContext } = widget.context;
  sessionContext.kernelPreference = { shouldStart: false, canStart: false };
  // Loading the document, and each change to its file, set this from the file's own mode.
  const hold = () => void (model.readOnly = true);
  model.stateChanged.connect(hold);
  hold();
}

/** A class's projects all look alike, so a visitor is told whose this is. */
function badgeFor(host: string | null, edits: boolean): Widget {
  const badge = new Widget();
  const viewing = host ? trans.__('Viewer on %1’s server', host) : trans.__('Viewer');
  badge.id = 'jp-agents-viewer';
  badge.node.textContent = edits ? trans.__('%1’s server', host) : viewing;
  badge.node.title = edits
    ? trans.__('What you change here is theirs, JupyterLab’s settings too.')
    : trans.__('You can read this server’s files and sessions, but not change them.');
  return badge;
}

export const viewerPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-agents:viewer',
  description: 'Shows a viewer on a Hub that documents cannot be changed.',
  autoStart: true,
  // The client's plugin loads the translations.
  requires: [IDocumentWidgetOpener, IEditorExtensionRegistry, IAgentsClient],
  activate: (app, opener: IDocumentWidgetOpener, editors: IEditorExtensionRegistry) => {
    if (!PageConfig.getOption('agentsRole')) {
      return; // Another authorizer may well let someone edit files who may not prompt agents.
    }
    const couldEdit = mayEdit();
    role.changed.connect(() => {
      if (mayEdit() !== couldEdit) {
        const actions = [{ label: trans.__('Reload'), callback: () => window.location.reload() }];
        const text = couldEdit
          ? trans.__('You are now a viewer here: what you type is no longer saved.')
          : trans.__('You may now edit here. Reload to edit documents and run code too.');
        Notification.warning(text, { actions, autoClose: false });
      }
    });
    const host = hubHost();
    if (host || !couldEdit) {
      app.shell.add(badgeFor(host, couldEdit), 'top', { rank: 1000 });
    }
    if (couldEdit) {
      return;
    }

    const readOnly = Prec.highest(EditorState.readOnly.of(true));
    editors.addExtension({
      name: 'jupyter-agents:viewer',
      factory: () => EditorExtensionRegistry.createImmutableExtension(readOnly)
    });
    opener.opened.connect((_, widget) => freeze(widget));
  }
};
