/** A terminal's font and colours, from JupyterLab's theme and its own terminal's settings. */
import type { ISettingRegistry } from '@jupyterlab/settingregistry';
import type { ITerminalOptions } from '@xterm/xterm';

import { isDark } from '../common/theme';

export function appearance(settings: ISettingRegistry.ISettings | undefined) {
  const style = getComputedStyle(document.body);
  const variable = (name: string) => style.getPropertyValue(`--jp-${name}`).trim();
  const { fontFamily, fontSize, lineHeight, screenReaderMode, macOptionIsMeta } =
    settings?.user ?? {};
  return {
    fontFamily: typeof fontFamily === 'string' ? fontFamily : variable('code-font-family'),
    fontSize:
      typeof fontSize === 'number' ? fontSize : parseFloat(variable('code-font-size')) || 13,
    lineHeight: typeof lineHeight === 'number' ? Math.max(lineHeight, 1) : 1,
    screenReaderMode: screenReaderMode === true,
    macOptionIsMeta: macOptionIsMeta === true,
    // People with different themes watch one program, which chose its colours for one of them.
    minimumContrastRatio: 4.5,
    theme: {
      background: variable('layout-color0'),
      foreground: variable('ui-font-color0'),
      cursor: variable('ui-font-color1'),
      cursorAccent: variable('layout-color0'),
      selectionBackground: isDark() ? '#5b9bd566' : '#2196f34d'
    }
  } satisfies ITerminalOptions;
}
