/** One kind of view as tabs: one for each subject, beside the sessions, back after a reload. */
import type { ILayoutRestorer, JupyterFrontEnd } from '@jupyterlab/application';
import { type ICommandPalette, MainAreaWidget, WidgetTracker } from '@jupyterlab/apputils';
import type { LabIcon } from '@jupyterlab/ui-components';
import type { CommandRegistry } from '@lumino/commands';
import { type ReadonlyPartialJSONObject, UUID } from '@lumino/coreutils';
import React, { type ComponentType } from 'react';

import { Value } from '../client/value';
import { useValue } from '../common/hooks';
import { placeBeside } from '../panels/beside';
import { SessionPanel } from '../panels/panels';
import type { ViewServices } from './context';
import { ViewWidget } from './widget';

/** A view shows the place that its command's arguments name, and moves by changing them. */
export interface TabProps<Args> {
  args: Args;
  go: (args: Args) => void;
}

export interface TabKind<Args> {
  command: string;
  icon: LabIcon;
  /** Whether a tab opens over the current session, since half the window would be too little. */
  wide?: boolean;
  subject: (args: Args) => string;
  label: (args: Args) => string;
  load: () => Promise<ComponentType<TabProps<Args>>>;
}

export interface Views {
  services: ViewServices;
  /** Whether the main area holds many tabs, as JupyterLab's does and Notebook's not. */
  docked: boolean;
  restorer: ILayoutRestorer | null;
  palette: ICommandPalette | null;
}

class Tab<Args> extends MainAreaWidget {
  constructor(
    readonly args: Value<Args>,
    content: ViewWidget
  ) {
    super({ content });
    this.toolbar.hide();
    this.id = `jp-agents-view-${UUID.uuid4()}`;
  }
}

export class Tabs<Args extends ReadonlyPartialJSONObject> {
  private readonly tracker: WidgetTracker<Tab<Args>>;

  constructor(
    private readonly app: JupyterFrontEnd,
    private readonly views: Views,
    private readonly kind: TabKind<Args>
  ) {
    this.tracker = new WidgetTracker({ namespace: kind.command.replace(':', '-') });
  }

  /** Add the command that opens these tabs, in this `category` of the palette or in none. */
  addCommand(category: string | null, options: CommandRegistry.ICommandOptions): void {
    const { command } = this.kind;
    this.app.commands.addCommand(command, options);
    if (category) {
      this.views.palette?.addItem({ command, category });
    }
    void this.views.restorer?.restore(this.tracker, {
      command,
      args: tab => tab.args.get(),
      name: tab => this.kind.subject(tab.args.get())
    });
  }

  open(args: Args): void {
    const { subject } = this.kind;
    const known = this.tracker.find(tab => subject(tab.args.get()) === subject(args));
    known?.args.set(args);
    this.app.shell.activateById((known ?? this.create(args)).id);
  }

  private create(first: Args): Tab<Args> {
    const { kind, views } = this;
    const args = new Value(first);
    const go = (next: Args) => args.set(next);
    const content = new ViewWidget(views.services, async () => {
      const Component = await kind.load();
      const Current = () => <Component args={useValue(args)} go={go} />;
      return <Current />;
    });
    const tab = new Tab(args, content);
    tab.title.icon = kind.icon;
    tab.title.label = tab.title.caption = kind.label(first);
    args.changed.connect(() => void this.tracker.save(tab));
    const { shell } = this.app;
    const current = shell.currentWidget;
    const beside = current instanceof SessionPanel ? placeBeside(shell, current, tab) : {};
    const place = kind.wide && beside.mode === 'split-left' ? {} : beside;
    shell.add(tab, views.docked ? 'main' : 'right', place);
    void this.tracker.add(tab);
    return tab;
  }
}
