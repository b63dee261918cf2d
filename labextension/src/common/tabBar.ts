/** Finds a widget's tab bar, which JupyterLab 4.4's shell does not tell. */
import { DockPanel, type TabBar, type Widget } from '@lumino/widgets';

export function tabBarOf({ parent, title }: Widget): TabBar<Widget> | undefined {
  const bars = parent instanceof DockPanel ? [...parent.tabBars()] : [];
  return bars.find(bar => bar.titles.includes(title));
}
