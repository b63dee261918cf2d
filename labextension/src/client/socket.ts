/** The page's one WebSocket: it reconnects, and picks each transcript up where it left off. */
import { Signal } from '@lumino/signaling';

import type { Api } from './api';
import type { ClientMessage, News, ServerMessage, SessionEvent } from './types';
import { Value } from './value';

const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 5000;
/** A fault can pass by itself, as when a second server lets go of the store. */
const FAULT_RETRY_MS = 20_000;

export interface Subscriber {
  /** The number of the last event that the subscriber has. */
  readonly lastSeq: number;
  receive(events: SessionEvent[]): void;
  refused(reason: string): void;
}

export class Socket {
  readonly state = new Value<'connecting' | 'open' | 'reconnecting'>('connecting');
  readonly news = new Signal<this, News>(this);

  private readonly subscribers = new Map<string, Subscriber>();
  private socket: WebSocket | null = null;
  private delay = FIRST_RETRY_MS;

  /**
   * @param worthTrying Asked before each attempt, because a browser does not say why a WebSocket
   * was refused. It throws while the server is out of reach.
   */
  constructor(
    private readonly api: Api,
    private readonly mayConnect: () => Promise<boolean>
  ) {}

  async connect(): Promise<void> {
    try {
      if (await this.mayConnect()) {
        this.open();
      } else {
        window.setTimeout(() => void this.connect(), FAULT_RETRY_MS);
      }
    } catch {
      this.retry();
    }
  }

  reopen(): void {
    this.socket?.close();
  }

  /** A message is dropped while the socket is down, so lasting state is sent again on opening. */
  send(message: ClientMessage): void {
    if (this.socket?.readyState === WebSocket.OPEN) {
      this.socket.send(JSON.stringify(message));
    }
  }

  subscribe(session: string, subscriber: Subscriber): void {
    this.subscribers.set(session, subscriber);
    this.send({ subscribe: session, after: subscriber.lastSeq });
  }

  unsubscribe(session: string): void {
    if (this.subscribers.delete(session)) {
      this.send({ unsubscribe: session });
    }
  }

  private open(): void {
    this.socket = this.api.openSocket('/ws');
    this.socket.onopen = () => {
      this.send({ follow: true });
      this.subscribers.forEach((subscriber, session) => this.subscribe(session, subscriber));
      this.state.set('open');
    };
    this.socket.onmessage = ({ data }: MessageEvent<string>) => {
      this.delay = FIRST_RETRY_MS;
      this.dispatch(JSON.parse(data) as ServerMessage);
    };
    this.socket.onclose = () => this.retry();
  }

  private retry(): void {
    this.state.set('reconnecting');
    window.setTimeout(() => void this.connect(), this.delay);
    this.delay = Math.min(this.delay * 2, LAST_RETRY_MS);
  }

  private dispatch(message: ServerMessage): void {
    if ('type' in message) {
      this.news.emit(message);
    } else if ('events' in message) {
      this.subscribers.get(message.session)?.receive(message.events);
    } else if (message.subscribe) {
      this.subscribers.get(message.subscribe)?.refused(message.error);
    } else {
      console.warn('jupyter-agents: the server refused a message:', message.error);
    }
  }
}
