/** The extension's plugins, and the tokens that other plugins can ask for. */
import { accountsPlugin } from './accounts/plugin';
import { attemptsPlugin } from './attempts/plugin';
import { attentionPlugin } from './attention/plugin';
import { chatPlugin } from './chat/plugin';
import { clientPlugin } from './client/plugin';
import { commitPlugin } from './commit/plugin';
import { askPlugin, pointersPlugin } from './context/plugin';
import { conversationsPlugin } from './conversations/plugin';
import { definitionsPlugin } from './definitions/plugin';
import { filesPlugin, syncPlugin } from './documents/plugin';
import { trustPlugin } from './documents/trust';
import { exchangePlugin } from './exchange/plugin';
import { deletionsPlugin } from './history/notice';
import { fileHistoryPlugin, projectHistoryPlugin } from './history/plugin';
import { inlinePlugin } from './inline/plugin';
import { keyboardPlugin } from './keyboard/plugin';
import { launchPlugin } from './launch/plugin';
import { markersPlugin, takeOverPlugin } from './live/plugin';
import { memoryPlugin } from './memory/plugin';
import { notebooksPlugin } from './notebooks/plugin';
import { originsPlugin } from './origins/plugin';
import { notificationsPlugin } from './notifications/plugin';
import { besidePlugin } from './panels/beside';
import { linkPlugin } from './panels/link';
import { panelsPlugin } from './panels/plugin';
import { namePlugin } from './people/name';
import { viewerPlugin } from './people/viewer';
import { reportPlugin } from './report/plugin';
import { reviewPlugin } from './review/plugin';
import { schedulesPlugin } from './schedules/plugin';
import { commandsPlugin } from './sessions/commands';
import { sidebarPlugin } from './sidebar/plugin';
import { runningPlugin } from './sidebar/running';
import { terminalPlugin } from './terminal/plugin';
import { viewsPlugin } from './views/plugin';

export { CommandIDs } from './common/commands';
export { IAgentsClient, IPointers, IProjectFiles, ISessionPanels } from './tokens';

export default [
  clientPlugin,
  keyboardPlugin,
  viewerPlugin,
  namePlugin,
  filesPlugin,
  syncPlugin,
  trustPlugin,
  markersPlugin,
  notebooksPlugin,
  panelsPlugin,
  besidePlugin,
  linkPlugin,
  attentionPlugin,
  chatPlugin,
  pointersPlugin,
  askPlugin,
  inlinePlugin,
  terminalPlugin,
  commandsPlugin,
  accountsPlugin,
  notificationsPlugin,
  schedulesPlugin,
  takeOverPlugin,
  launchPlugin,
  viewsPlugin,
  definitionsPlugin,
  reviewPlugin,
  commitPlugin,
  conversationsPlugin,
  reportPlugin,
  attemptsPlugin,
  memoryPlugin,
  exchangePlugin,
  fileHistoryPlugin,
  projectHistoryPlugin,
  originsPlugin,
  deletionsPlugin,
  sidebarPlugin,
  runningPlugin
];
