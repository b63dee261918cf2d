/** One notification for each session, in JupyterLab and on the desktop, until it is withdrawn. */
import { Notification } from '@jupyterlab/apputils';

import { trans } from '../translation';

export interface Notice {
  /** A session is not announced twice for the same key. */
  key: string;
  text: string;
  type: 'info' | 'success' | 'error' | 'warning';
  /** Whether the notice stays on screen until it is dealt with. */
  lasting: boolean;
  inLab: boolean;
  onDesktop: boolean;
}

const SHOWN_MS = 8000;

/** Browsers offer desktop notifications only to pages on https or localhost. */
function desktopPermission(): NotificationPermission {
  return window.isSecureContext && 'Notification' in window
    ? window.Notification.permission
    : 'denied';
}

export class Notices {
  private readonly shown = new Map<string, { key: string; withdraw: () => void }>();
  private offered = false;

  constructor(
    private readonly open: (session: string) => void,
    private readonly desktopWanted: () => boolean
  ) {}

  /** Show these notices, keyed by session, and withdraw all others. */
  set(notices: ReadonlyMap<string, Notice>): void {
    for (const [session, { key, withdraw }] of this.shown) {
      if (notices.get(session)?.key !== key) {
        this.shown.delete(session);
        withdraw();
      }
    }
    for (const [session, notice] of notices) {
      if (!this.shown.has(session)) {
        const toast = notice.inLab ? this.inLab(session, notice) : null;
        const desktop = notice.onDesktop ? this.onDesktop(session, notice) : null;
        const withdraw = () => {
          desktop?.close();
          if (toast) {
            Notification.dismiss(toast);
          }
        };
        this.shown.set(session, { key: notice.key, withdraw });
      }
    }
  }

  private inLab(session: string, { text, type, lasting }: Notice): string {
    const actions: Notification.IAction[] = [
      { label: trans.__('Open'), callback: () => this.open(session) }
    ];
    // A browser lets a page ask only on a click.
    if (!this.offered && this.desktopWanted() && desktopPermission() === 'default') {
      this.offered = true;
      actions.push({
        label: trans.__('Notify on Desktop'),
        displayType: 'link',
        callback: () => void window.Notification.requestPermission()
      });
    }
    return Notification.emit(text, type, { actions, autoClose: !lasting && SHOWN_MS });
  }

  private onDesktop(session: string, { key, text }: Notice): globalThis.Notification | null {
    if (!this.desktopWanted() || desktopPermission() !== 'granted') {
      return null;
    }
    try {
      // With the tag, several tabs make one notification.
      const shown = new window.Notification(text, { body: 'JupyterLab', tag: session + key });
      shown.onclick = () => {
        window.focus();
        this.open(session);
      };
      return shown;
    } catch {
      return null; // Browsers on Android notify only from a service worker.
    }
  }
}
