/** Puts a widget into JupyterLab's left sidebar, as a labelled region that workspaces remember. */
import type { ILayoutRestorer, JupyterFrontEnd } from '@jupyterlab/application';
import type { LabIcon } from '@jupyterlab/ui-components';
import type { Widget } from '@lumino/widgets';

export function addSidebar(
  sidebar: Widget,
  as: { id: string; icon: LabIcon; label: string; rank: number; type: string },
  shell: JupyterFrontEnd.IShell,
  restorer: ILayoutRestorer | null
): void {
  const { id, icon, label, rank, type } = as;
  sidebar.id = id;
  sidebar.addClass('jp-Agents-sidebar');
  sidebar.title.icon = icon;
  sidebar.title.caption = label;
  sidebar.node.setAttribute('role', 'region');
  sidebar.node.setAttribute('aria-label', label);
  shell.add(sidebar, 'left', { rank, type });
  restorer?.add(sidebar, id);
}
