/** Short names for the server's records. `npm run types` generates them from openapi.yaml. */
import type { components, paths } from './openapi';

export type Schemas = components['schemas'];

export type Change = Schemas['Change'];
export type ClientMessage = Schemas['ClientMessage'];
export type Definition = Schemas['Definition'];
export type HistoryStatus = Schemas['HistoryStatus'];
export type Outcome = Schemas['Outcome'];
export type Patch = Schemas['Patch'];
export type PathReason = Schemas['PathReason'];
export type Permissions = Schemas['Permissions'];
export type Person = Schemas['Person'];
export type Policy = Schemas['Policy'];
export type Queued = Schemas['Session']['queue'][number];
export type Reference = Schemas['Reference'];
export type Request = Schemas['Request'];
export type ServerMessage = Schemas['ServerMessage'];
export type Session = Schemas['Session'];
export type SessionEvent = Schemas['Event'];
export type Status = Schemas['Status'];
export type TerminalMessage = Schemas['TerminalMessage'];
export type Turn = Schemas['Turn'];
export type Usage = Schemas['Usage'];
export type WindowMessage = Schemas['WindowMessage'];

export type EventOf<T extends SessionEvent['type']> = SessionEvent & { type: T };

/** The project's news: the messages that are about no one transcript. */
export type News = Extract<ServerMessage, { type: string }>;

type Json<T> = NonNullable<T> extends { content: { 'application/json': infer J } } ? J : never;

/** What a route takes. */
export type Body<P extends keyof paths, M extends 'post' | 'patch'> = paths[P][M] extends {
  requestBody?: infer B;
}
  ? Json<B>
  : never;

/** What a GET of a route gives. */
export type Reply<P extends keyof paths> = paths[P]['get'] extends { responses: { 200: infer R } }
  ? Json<R>
  : never;

export type Answer = Body<'/sessions/{session}/requests/{request}', 'post'>;
export type EventPage = Reply<'/sessions/{session}/events'>;
