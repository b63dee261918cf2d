/** Starts sessions: the command, and a Launcher card and a palette entry for each definition. */
import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette } from '@jupyterlab/apputils';
import { IDefaultFileBrowser } from '@jupyterlab/filebrowser';
import { ILauncher } from '@jupyterlab/launcher';
import { INotebookTracker } from '@jupyterlab/notebook';
import { addIcon } from '@jupyterlab/ui-components';
import type { ReadonlyPartialJSONObject } from '@lumino/coreutils';
import { DisposableSet } from '@lumino/disposable';
import type { Widget } from '@lumino/widgets';

import type { AgentsClient } from '../client/client';
import { mayEdit, role } from '../client/role';
import type { Definition, Session } from '../client/types';
import { CommandIDs, takes } from '../common/commands';
import { agentIcon, launchIcon, terminalAgentIcon, terminalTabIcon } from '../common/icons';
import { attempt } from '../common/report';
import { isDark } from '../common/theme';
import { definitionLabel } from '../common/words';
import { reserveFocus } from '../keyboard/reserve';
import { addActions } from '../panels/actions';
import { isLauncher } from '../panels/beside';
import { SessionPanel, type SessionPanels } from '../panels/panels';
import { IAgentsClient, ISessionPanels } from '../tokens';
import { trans } from '../translation';
import { COMMAND, commandOf } from './commandLine';
import { askForCommand, showInstalls } from './dialogs';
import type { Choice } from './LaunchDialog';

/** After Notebook (0) and Console (20), before Other (100). */
const CATEGORY_RANK = 30;

function iconOf(definition: Definition | undefined) {
  if (definition?.driver === 'terminal') {
    return definition.launchable ? terminalAgentIcon : terminalTabIcon;
  }
  return definition?.launchable ? launchIcon : agentIcon;
}

export const launchPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-agents:launch',
  description: 'Starts agent sessions from the Launcher, the File menu and the palette.',
  autoStart: true,
  requires: [IAgentsClient, ISessionPanels],
  optional: [ILauncher, ICommandPalette, IDefaultFileBrowser, INotebookTracker],
  activate: (
    app,
    client: AgentsClient,
    panels: SessionPanels,
    launcher: ILauncher | null,
    palette: ICommandPalette | null,
    browser: IDefaultFileBrowser | null,
    notebooks: INotebookTracker | null
  ) => {
    const category = trans.__('Agents');
    const named = ({ agent }: ReadonlyPartialJSONObject): Definition | undefined =>
      client.definitions.get().find(definition => definition.name === agent);

    /** The notebook at hand, unless it belongs to another folder's work. */
    const notebookIn = (cwd: string): string | undefined => {
      const path = notebooks?.currentWidget?.context.localPath;
      return !cwd || path?.startsWith(`${cwd}/`) ? path : undefined;
    };

    const create = async ({ agent, cwd, environment, copy, line }: Choice): Promise<Session> =>
      client.remember(
        await client.api.post('/sessions', {
          body: {
            agent,
            cwd,
            environment: environment || undefined,
            private: copy,
            notebook: notebookIn(cwd),
            command: agent === COMMAND ? commandOf(line) : undefined,
            window: { dark: isDark() }
          }
        })
      );

    /** Ask in the launch dialog, which comes back after a sign-in. */
    const ask = async (initial: Choice): Promise<Session | undefined> => {
      const { showLaunchDialog } = await import('./LaunchDialog');
      const { contents } = app.serviceManager;
      let made: Promise<Session> | undefined;
      const start = (choice: Choice) => (made = create(choice));
      const detour = await showLaunchDialog({ client, contents, initial, start });
      if (detour?.to === 'accounts') {
        const program = named({ agent: detour.choice.agent })?.sign_in;
        await app.commands.execute(CommandIDs.signIn, { program });
        await client.refreshDefinitions();
        return ask(detour.choice);
      }
      if (detour) {
        const name = detour.to === 'definition' ? detour.choice.agent : undefined;
        await app.commands.execute(CommandIDs.definitions, { name });
      }
      return made?.catch(() => undefined);
    };

    /** An agent that is named starts with no question, or with only its sign-in. */
    const choose = async (args: ReadonlyPartialJSONObject): Promise<Session | undefined> => {
      const all = await client.refreshDefinitions();
      const fault = client.fault.get();
      const definition = named(args) ?? all.find(each => each.default) ?? all[0];
      if (fault || !definition) {
        throw new Error(fault ?? trans.__('This server offers no agents.'));
      }
      const cwd = typeof args.cwd === 'string' ? args.cwd : (browser?.model.path ?? '');
      const choice = { agent: definition.name, cwd, environment: '', line: '' };
      if (definition.name === args.agent && definition.sign_in) {
        await app.commands.execute(CommandIDs.signIn, { program: definition.sign_in });
        return named(args)?.sign_in ? undefined : choose(args);
      }
      if (definition.name !== args.agent || !definition.launchable) {
        return ask(choice);
      }
      return definition.name === COMMAND
        ? askForCommand(line => create({ ...choice, line }))
        : create(choice);
    };

    const start = async (args: ReadonlyPartialJSONObject): Promise<void> => {
      const [origin, mayFocus] = [app.shell.currentWidget, reserveFocus()];
      const session = await choose(args);
      if (!session) {
        return;
      }
      const panel = await panels.open(session.id, mayFocus);
      // Like any card, this one closes its Launcher, which uncovers the document beneath.
      const covers = (other: Widget) => other !== origin && !(other instanceof SessionPanel);
      const usedUp = args.isLauncher && isLauncher(origin) && mayFocus();
      if (usedUp && [...app.shell.widgets('main')].some(covers)) {
        origin?.dispose();
        app.shell.activateById(panel.id);
      }
    };

    app.commands.addCommand(CommandIDs.create, {
      isEnabled: mayEdit,
      label: args => {
        const definition = named(args);
        if (!definition && args.isLauncher) {
          return trans.__('Start with Options…');
        }
        if (!definition) {
          return args.isPalette ? trans.__('New Agent Session…') : trans.__('Agent Session');
        }
        if (definition.name === COMMAND) {
          return args.isPalette
            ? trans.__('Run a Command as an Agent…')
            : trans.__('Run a Command…');
        }
        const label = definitionLabel(definition);
        return args.isPalette ? trans.__('New %1 Session', label) : label;
      },
      caption: args =>
        named(args)?.reason?.replaceAll('`', '') ??
        trans.__('Start an agent in the current folder'),
      icon: args => (args.isPalette ? undefined : iconOf(named(args))),
      describedBy: takes({
        agent: ['string', trans.__('A definition; asked for if missing')],
        cwd: ['string', trans.__('A folder of the project')],
        isLauncher: ['boolean', trans.__('Whether a card runs it')],
        isPalette: ['boolean', trans.__('Whether the palette runs it')]
      }),
      execute: async args => {
        await attempt(trans.__('Could not start a session'), start(args));
      }
    });
    palette?.addItem({ command: CommandIDs.create, args: { isPalette: true }, category });

    app.commands.addCommand(CommandIDs.more, {
      label: trans.__('More Agents…'),
      caption: trans.__('See how to install other agents'),
      icon: addIcon,
      describedBy: takes(),
      execute: async () => {
        let all = client.definitions.get();
        while (all.some(each => each.install) && (await showInstalls(all))) {
          all = await client.refreshDefinitions();
        }
      }
    });

    const details = {
      label: trans.__('Launch Log and MCP Servers…'),
      caption: trans.__('See how the agent started, and whether its MCP servers are connected'),
      failure: trans.__('Could not show the launch'),
      forViewers: true,
      run: async (session: Session) => (await import('./details')).showDetails({ session, client })
    };
    addActions({ [CommandIDs.launchDetails]: details }, { app, client, panels, palette });

    let entries = new DisposableSet();
    const offer = (): void => {
      entries.dispose();
      entries = new DisposableSet();
      const all = mayEdit() ? client.definitions.get() : [];
      const installed = all.filter(each => !each.install);
      if (launcher && installed.length < all.length) {
        const card = { command: CommandIDs.more, category, categoryRank: CATEGORY_RANK };
        entries.add(launcher.add({ ...card, rank: all.length + 1 }));
      }
      if (launcher && installed.length > 0) {
        const card = { command: CommandIDs.create, category, categoryRank: CATEGORY_RANK };
        entries.add(launcher.add({ ...card, args: { isLauncher: true }, rank: all.length + 0.5 }));
      }
      installed.forEach(({ name: agent, default: first }, at) => {
        const rank = agent === COMMAND ? all.length : at;
        const item = { command: CommandIDs.create, category, rank: first ? -1 : rank };
        const card = { ...item, args: { agent, isLauncher: true }, categoryRank: CATEGORY_RANK };
        [
          launcher?.add(card),
          palette?.addItem({ ...item, args: { agent, isPalette: true } })
        ].forEach(entry => entry && entries.add(entry));
      });
    };
    offer();
    client.definitions.changed.connect(offer);
    role.changed.connect(offer);
    // Definitions are files, and sign-ins happen elsewhere: look again when cards come into view.
    app.shell.currentChanged?.connect((_, { newValue }) => {
      if (isLauncher(newValue) && !client.fault.get()) {
        void client.refreshDefinitions();
      }
    });
  }
};
