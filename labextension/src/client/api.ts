/** How requests are made, and the routes for the server and its sessions as typed calls. */
import { URLExt } from '@jupyterlab/coreutils';
import { ServerConnection } from '@jupyterlab/services';

import { download } from '../common/download';
import type {
  Answer,
  Body,
  EventPage,
  Patch,
  Policy,
  Reference,
  Reply,
  Session,
  Status,
  Turn
} from './types';

/** Whether an error is the server's refusal with this HTTP status. */
export function refusedWith(error: unknown, status: number): boolean {
  return error instanceof ServerConnection.ResponseError && error.response.status === status;
}

/** A template tag that escapes each value as one part of a URL. */
export function route(parts: TemplateStringsArray, ...values: (string | number)[]): string {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

/** A URL's query, without the values that are empty. */
export function query(values: Record<string, string | number | null | undefined>): string {
  const given = Object.entries(values).filter(([, value]) => value || value === 0);
  return `?${new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString()}`;
}

/** For the requests that ServerConnection does not make. */
export function xsrfToken(): string | undefined {
  return /(?:^|; )_xsrf=([^;]*)/.exec(document.cookie)?.[1];
}

export class Api {
  constructor(readonly settings: ServerConnection.ISettings) {}

  status(): Promise<Status> {
    return this.json('GET', 'status');
  }

  policy(): Promise<Policy> {
    return this.json('GET', 'policy');
  }

  definitions(): Promise<Reply<'/definitions'>> {
    return this.json('GET', 'definitions');
  }

  createSession(body: Body<'/sessions', 'post'>): Promise<Session> {
    return this.json('POST', 'sessions', body);
  }

  session(id: string): Promise<Session> {
    return this.json('GET', route`sessions/${id}`);
  }

  updateSession(id: string, body: Body<'/sessions/{session}', 'patch'>): Promise<Session> {
    return this.json('PATCH', route`sessions/${id}`, body);
  }

  async deleteSession(id: string): Promise<void> {
    await this.request('DELETE', route`sessions/${id}`);
  }

  act(
    id: string,
    action: 'warm' | 'interrupt' | 'stop' | 'resume' | 'restart' | 'rebuild' | 'reset' | 'fork'
  ): Promise<Session> {
    return this.json('POST', route`sessions/${id}/${action}`, {});
  }

  search(query: string, start: string): Promise<Reply<'/search'>> {
    return this.json('GET', route`search?query=${query}&start=${start}`);
  }

  archive(id: string, archived: boolean): Promise<unknown> {
    return this.request('POST', route`sessions/${id}/archive`, { archived });
  }

  markSeen(id: string): Promise<unknown> {
    return this.request('POST', route`sessions/${id}/seen`, {});
  }

  async exported(id: string, format: 'markdown' | 'json' | 'hand-in'): Promise<Blob> {
    const resource = format === 'hand-in' ? format : route`export?format=${format}`;
    return (await this.request('GET', route`sessions/${id}/` + resource)).blob();
  }

  jobs(id: string): Promise<Reply<'/sessions/{session}/jobs'>> {
    return this.json('GET', route`sessions/${id}/jobs`);
  }

  prompt(id: string, text: string, context?: Reference[]): Promise<{ turn: string }> {
    return this.json('POST', route`sessions/${id}/prompts`, { text, context });
  }

  commands(id: string): Promise<Reply<'/sessions/{session}/commands'>> {
    return this.json('GET', route`sessions/${id}/commands`);
  }

  findFiles(query: string): Promise<Reply<'/files'>> {
    return this.json('GET', route`files?query=${query}`);
  }

  turn(id: string, turn: string): Promise<Turn> {
    return this.json('GET', route`sessions/${id}/turns/${turn}`);
  }

  editQueued(id: string, turn: string, text: string): Promise<Turn> {
    return this.json('PATCH', route`sessions/${id}/turns/${turn}`, { text });
  }

  withdrawQueued(id: string, turn: string): Promise<Turn> {
    return this.json('DELETE', route`sessions/${id}/turns/${turn}`);
  }

  sendQueued(id: string, turn: string): Promise<Turn> {
    return this.json('POST', route`sessions/${id}/turns/${turn}/send`, {});
  }

  diff(id: string, turn: string, path: string): Promise<Patch> {
    return this.json('GET', route`sessions/${id}/turns/${turn}/diff?path=${path}`);
  }

  eventsBefore(id: string, before: number, limit: number): Promise<EventPage> {
    return this.json('GET', route`sessions/${id}/events?before=${before}&limit=${limit}`);
  }

  answer(id: string, request: string, answer: Answer): Promise<Session> {
    return this.json('POST', route`sessions/${id}/requests/${request}`, answer);
  }

  async output(id: string, call: string): Promise<string> {
    return (await this.request('GET', route`sessions/${id}/output?call=${call}`)).text();
  }

  async terminalText(id: string): Promise<Blob> {
    return (await this.request('GET', route`sessions/${id}/text`)).blob();
  }

  /** Where a browser can read the whole output of a tool call. */
  outputUrl(id: string, call: string): string {
    return this.url(route`sessions/${id}/output?call=${call}`);
  }

  /** The browser streams it to disk itself. A link has no headers, so the XSRF token is in it. */
  download(path: string, values: Record<string, string> = {}, name = ''): void {
    download(this.url(path + query({ ...values, _xsrf: xsrfToken() })), name);
  }

  url(path: string): string {
    return `${URLExt.join(this.settings.baseUrl, 'api/agents')}/${path}`;
  }

  async json<T>(method: string, path: string, body?: object): Promise<T> {
    return (await (await this.request(method, path, body)).json()) as T;
  }

  request(method: string, path: string, body?: object): Promise<Response> {
    return this.requestUrl(method, this.url(path), body);
  }

  /** For Jupyter's own routes, which are not under ours. */
  async requestUrl(method: string, url: string, body?: object): Promise<Response> {
    const init = { method, body: body && JSON.stringify(body) };
    const response = await ServerConnection.makeRequest(url, init, this.settings);
    if (!response.ok) {
      throw await ServerConnection.ResponseError.create(response);
    }
    return response;
  }
}
