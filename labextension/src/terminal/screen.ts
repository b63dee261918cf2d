/** One window on the server's terminal: xterm.js, kept at the size that the server has chosen. */
import '@xterm/xterm/css/xterm.css';

import type { IThemeManager } from '@jupyterlab/apputils';
import type { ISettingRegistry } from '@jupyterlab/settingregistry';
import { Signal } from '@lumino/signaling';
import { FitAddon } from '@xterm/addon-fit';
import { SearchAddon } from '@xterm/addon-search';
import { Unicode11Addon } from '@xterm/addon-unicode11';
import { Terminal } from '@xterm/xterm';

import type { Api } from '../client/api';
import type { TerminalMessage } from '../client/types';
import { Value } from '../client/value';
import { isDark } from '../common/theme';
import { appearance } from './appearance';
import { TerminalConnection } from './connection';
import { isReport, silenceAnswers } from './keys';

const SCROLLBACK = 10_000;
const LARGEST = { columns: 500, rows: 200 };
/** The smallest font that is still read with ease. */
const SMALLEST_FONT = 11;
const SETTLE_MS = 60;
const REFUSAL_MS = 4000;

export type TerminalState = Extract<TerminalMessage, { type: 'state' }>;

export interface ScreenHost {
  api: Api;
  themes: IThemeManager | null;
  settings: ISettingRegistry.ISettings | undefined;
}

export class Screen {
  readonly node = document.createElement('div');
  readonly terminal: Terminal;
  readonly search = new SearchAddon();
  readonly state = new Value<TerminalState | null>(null);
  /** Why the last keys were not taken, for a few seconds. */
  readonly refusal = new Value<string | null>(null);

  private readonly fit = new FitAddon();
  private readonly connection: TerminalConnection;
  private readonly resizes = new ResizeObserver(() => this.measureSoon());
  /** JupyterLab may hide a tab without changing its size. */
  private readonly sightings = new IntersectionObserver(() => this.measureSoon());
  private fontSize: number;
  /** To be sent with the next size, which is only known once the panel is in view. */
  private claim: 'take' | 'if-free' | undefined;
  private fresh: { columns: number; rows: number } | null = null;
  private timers = { measure: 0, refusal: 0, cursor: 0 };

  constructor(
    session: string,
    private readonly host: ScreenHost,
    private readonly label: string
  ) {
    const options = appearance(host.settings);
    const terminal = new Terminal({ ...options, scrollback: SCROLLBACK, allowProposedApi: true });
    this.terminal = terminal;
    this.fontSize = options.fontSize;
    this.node.className = 'jp-Agents-screen';
    this.node.dataset.lmSuppressShortcuts = 'true';
    this.node.dataset.jpSuppressContextMenu = 'true';
    [this.fit, this.search, new Unicode11Addon()].forEach(addon => terminal.loadAddon(addon));
    terminal.unicode.activeVersion = '11';
    silenceAnswers(terminal);

    const encoder = new TextEncoder();
    terminal.onData(data => this.type(data, encoder.encode(data)));
    terminal.onBinary(data =>
      this.type(
        data,
        Uint8Array.from(data, unit => unit.charCodeAt(0))
      )
    );
    this.connection = new TerminalConnection(host.api, session, {
      opened: () => {
        this.claim = 'if-free';
        this.measure();
      },
      output: (bytes, drawn) => this.draw(bytes, drawn),
      receive: message => this.receive(message)
    });
    host.themes?.themeChanged.connect(this.restyle, this);
    host.settings?.changed.connect(this.restyle, this);
    terminal.onCursorMove(() => this.showCursorSoon());
    this.resizes.observe(this.node);
    this.sightings.observe(this.node);
    document.addEventListener('visibilitychange', this.measureSoon);
  }

  focus(): void {
    this.open();
    this.terminal.focus();
  }

  takeControl(): void {
    this.claim = 'take';
    this.measure();
    this.focus();
  }

  /** Clear the session's call for attention. */
  seen(): void {
    this.connection.send({ seen: true });
  }

  dispose(): void {
    Object.values(this.timers).forEach(timer => window.clearTimeout(timer));
    Signal.disconnectReceiver(this);
    this.resizes.disconnect();
    this.sightings.disconnect();
    document.removeEventListener('visibilitychange', this.measureSoon);
    this.connection.dispose();
    this.terminal.dispose();
  }

  /** Open xterm.js if the panel is in view, since opening measures the font. False if hidden. */
  private open(): boolean {
    if (this.node.offsetWidth > 0 && !this.terminal.element) {
      this.terminal.open(this.node);
      this.terminal.textarea?.setAttribute('aria-label', this.label);
    }
    return this.node.offsetWidth > 0;
  }

  private type(data: string, bytes: Uint8Array): void {
    if (this.state.get()?.mine || !isReport(data)) {
      this.connection.type(bytes);
    }
  }

  private draw(bytes: Uint8Array, drawn: () => void): void {
    const { fresh, terminal } = this;
    if (fresh) {
      this.fresh = null;
      // After the output that is still queued, and with no blank frame before the new screen.
      terminal.write('\x18', () => {
        terminal.reset();
        if (terminal.cols !== fresh.columns || terminal.rows !== fresh.rows) {
          terminal.resize(fresh.columns, fresh.rows);
          this.measureSoon();
        }
      });
    }
    terminal.write(bytes, drawn);
  }

  private receive(message: TerminalMessage): void {
    if (message.type === 'screen') {
      this.fresh = message;
    } else if (message.type === 'state') {
      if (message.mine !== this.state.get()?.mine) {
        this.refusal.set(null);
        this.measureSoon();
      }
      this.node.dataset.watching = String(!message.mine);
      this.state.set(message);
    } else {
      this.refusal.set(message.message);
      window.clearTimeout(this.timers.refusal);
      this.timers.refusal = window.setTimeout(() => this.refusal.set(null), REFUSAL_MS);
    }
  }

  private readonly restyle = (): void => {
    const options = appearance(this.host.settings);
    this.terminal.options = options;
    this.fontSize = options.fontSize;
    this.measureSoon();
  };

  private readonly measureSoon = (): void => {
    window.clearTimeout(this.timers.measure);
    this.timers.measure = window.setTimeout(() => this.measure(), this.state.get() ? SETTLE_MS : 0);
  };

  /** Tell the server what would fit, and show someone else's larger screen in a smaller font. */
  private measure(): void {
    const { terminal, claim: control } = this;
    if (!this.open()) {
      this.connection.send({ most: {} });
      return;
    }
    this.claim = undefined;
    const smallest = Math.min(this.fontSize, SMALLEST_FONT);
    const most = this.node.checkVisibility() && !document.hidden ? this.roomAt(smallest) : {};
    let [size, room] = [this.fontSize, this.roomAt(this.fontSize)];
    this.connection.send({ window: { ...room, dark: isDark() }, most, control });
    const fits = () => room.columns >= terminal.cols && room.rows >= terminal.rows;
    while (control !== 'take' && this.state.get()?.mine === false && !fits() && size > smallest) {
      room = this.roomAt((size = Math.max(size - 1, smallest)));
    }
    this.showCursorSoon();
  }

  /** Sets the font size, and returns how many columns and rows then fit. */
  private roomAt(fontSize: number): { columns: number; rows: number } {
    this.terminal.options.fontSize = fontSize;
    const { cols, rows } = this.fit.proposeDimensions() ?? this.terminal;
    return { columns: Math.min(cols, LARGEST.columns), rows: Math.min(rows, LARGEST.rows) };
  }

  /** A window that cannot make the screen smaller scrolls, and follows the cursor's line. */
  private showCursorSoon(): void {
    this.timers.cursor ||= window.setTimeout(() => {
      const { node, terminal } = this;
      const line = node.scrollHeight / terminal.rows;
      const top = terminal.buffer.active.cursorY * line;
      node.scrollTop = Math.max(Math.min(node.scrollTop, top), top + line - node.clientHeight);
      this.timers.cursor = 0;
    }, SETTLE_MS);
  }
}
