/** A panel's WebSocket to its terminal. Each time it connects, the server draws the screen anew. */
import type { Api } from '../client/api';
import type { TerminalMessage, WindowMessage } from '../client/types';

const RETRY_MS = 1000;
const LONGEST_MESSAGE = 512 * 1024;
/** The server need only hear of drawing before its own limit of 128 KiB is near. */
const REPORT_EVERY = 16 * 1024;

export interface Listener {
  opened(): void;
  output(bytes: Uint8Array, drawn: () => void): void;
  receive(message: TerminalMessage): void;
}

export class TerminalConnection {
  private socket: WebSocket | null = null;
  private timer = 0;

  constructor(
    private readonly api: Api,
    private readonly session: string,
    private readonly listener: Listener
  ) {
    this.connect();
  }

  send(message: WindowMessage): void {
    if (this.socket?.readyState === WebSocket.OPEN) {
      this.socket.send(JSON.stringify(message));
    }
  }

  /** Keys typed while the connection is down are dropped: the screen may have moved on. */
  type(keys: Uint8Array): void {
    for (let at = 0; at < keys.length; at += LONGEST_MESSAGE) {
      if (this.socket?.readyState === WebSocket.OPEN) {
        this.socket.send(keys.slice(at, at + LONGEST_MESSAGE));
      }
    }
  }

  dispose(): void {
    window.clearTimeout(this.timer);
    if (this.socket) {
      this.socket.onclose = this.socket.onmessage = null;
      this.socket.close();
    }
  }

  private connect(): void {
    const socket = this.api.openSocket('/sessions/{session}/terminal', { session: this.session });
    let unreported = 0;
    this.socket = socket;
    socket.binaryType = 'arraybuffer';
    socket.onopen = () => this.listener.opened();
    socket.onclose = () => (this.timer = window.setTimeout(() => this.connect(), RETRY_MS));
    socket.onmessage = ({ data }: MessageEvent<string | ArrayBuffer>) => {
      if (typeof data === 'string') {
        this.listener.receive(JSON.parse(data) as TerminalMessage);
        return;
      }
      this.listener.output(new Uint8Array(data), () => {
        unreported += data.byteLength;
        if (unreported >= REPORT_EVERY && socket === this.socket) {
          this.send({ drawn: unreported });
          unreported = 0;
        }
      });
    };
  }
}
