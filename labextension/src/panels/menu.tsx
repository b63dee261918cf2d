/** The menu of what can be done to a session. */
import { ellipsesIcon, MenuSvg } from '@jupyterlab/ui-components';
import type { CommandRegistry } from '@lumino/commands';
import React from 'react';

import { CommandIDs } from '../common/commands';
import { IconButton } from '../common/controls';

const GROUPS = [
  [CommandIDs.review, CommandIDs.compare, CommandIDs.commit, CommandIDs.openFiles],
  [CommandIDs.rename, CommandIDs.share, CommandIDs.fork],
  [CommandIDs.exportMarkdown, CommandIDs.exportJson, CommandIDs.exportHandIn],
  [CommandIDs.launchDetails, CommandIDs.environment, CommandIDs.guard, CommandIDs.reviewTrust],
  [CommandIDs.interrupt, CommandIDs.stop, CommandIDs.restart, CommandIDs.rebuild, CommandIDs.reset],
  [CommandIDs.archive, CommandIDs.delete]
];

export function openSessionMenu(commands: CommandRegistry, id: string, x: number, y: number): void {
  openMenu(commands, GROUPS, id, x, y);
}

/** A menu of commands that each take this `id`. */
export function openMenu(
  commands: CommandRegistry,
  groups: string[][],
  id: string,
  x: number,
  y: number
): void {
  const menu = new MenuSvg({ commands });
  for (const group of groups) {
    group.forEach(command => menu.addItem({ command, args: { id } }));
    menu.addItem({ type: 'separator' });
  }
  const opener = document.activeElement;
  menu.aboutToClose.connect(() => {
    if (opener instanceof HTMLElement) {
      opener.focus();
    }
    // The chosen command runs after this signal, and needs the menu until then.
    queueMicrotask(() => menu.dispose());
  });
  menu.open(x, y);
}

export function SessionMenuButton(props: { id: string; commands: CommandRegistry; label: string }) {
  return (
    <IconButton
      icon={ellipsesIcon}
      label={props.label}
      aria-haspopup="menu"
      onClick={event => {
        const { left, bottom } = event.currentTarget.getBoundingClientRect();
        openSessionMenu(props.commands, props.id, left, bottom);
      }}
    />
  );
}
