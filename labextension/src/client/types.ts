/** The server's records: each schema of openapi.yaml by its name, and some of their parts. */
import type { Diff, Event, Place, ServerMessage, Session } from './openapi';
import type { Body, Reply } from './routes';

export type * from './openapi';

export type Answer = Body<'/sessions/{session}/requests/{request}'>;
export type DiffOf<T extends Diff['type']> = Extract<Diff, { type: T }>;
export type EditPlace = Place;
export type EventOf<T extends SessionEvent['type']> = SessionEvent & { type: T };
export type EventPage = Reply<'/sessions/{session}/events'>;
export type McpServer = Reply<'/sessions/{session}/mcp-servers'>['servers'][number];
/** The project's news: the messages that are about no one transcript. */
export type News = Extract<ServerMessage, { type: string }>;
export type Queued = Session['queue'][number];
export type SessionEvent = Event;
export type UndoRequest = Body<'/sessions/{session}/review/undo'>;
