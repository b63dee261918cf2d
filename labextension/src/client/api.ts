/**
 * Calls the server. The compiler checks each call's route, method, parameters, body and reply
 * against openapi.yaml:
 *
 *     api.get('/sessions/{session}/review', { session, turn });
 *     api.post('/memory/notes', { body: { text } });
 *
 * A parameter goes into the path if the route names it, and otherwise into the query.
 */
import { PageConfig, URLExt } from '@jupyterlab/coreutils';
import { ServerConnection } from '@jupyterlab/services';

import type { Inputs, JsonRoute, Method, Reply, Route } from './routes';

type Values = Record<string, string | number | boolean | undefined>;

/** The routes of a session that take no body and reply with a session. */
type SessionAction =
  | 'warm'
  | 'interrupt'
  | 'stop'
  | 'resume'
  | 'restart'
  | 'rebuild'
  | 'review-trust'
  | 'reset'
  | 'seen'
  | 'take-over'
  | 'hand-back';

/** For the requests that ServerConnection does not make. */
export function xsrfToken(): string | undefined {
  // Servers that share a host each leave a cookie, and the longest path comes first. Jupyter reads
  // the last. A Hub reads the first that it signed.
  const found = [...document.cookie.matchAll(/(?:^|; )_xsrf=([^;]*)/g)];
  return found[PageConfig.getOption('hubPrefix') ? 0 : found.length - 1]?.[1];
}

function address(base: string, route: string, values: Values = {}): string {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(values)) {
    if (route.includes(`{${name}}`)) {
      route = route.replace(`{${name}}`, encodeURIComponent(value ?? ''));
    } else if (value !== undefined) {
      query.set(name, String(value));
    }
  }
  return `${URLExt.join(base, 'api/agents')}${route}?${query.toString()}`.replace(/\?$/, '');
}

export class Api {
  readonly get = this.caller('get');
  readonly post = this.caller('post');
  readonly put = this.caller('put');
  readonly patch = this.caller('patch');
  readonly delete = this.caller('delete');

  constructor(readonly settings: ServerConnection.ISettings) {}

  act(session: string, action: SessionAction) {
    return this.post(`/sessions/{session}/${action}`, { session });
  }

  /** Get a file or a text, where the reply is not JSON. */
  read<R extends Route<'get'>>(route: R, ...input: Inputs<R, 'get'>): Promise<Response> {
    return this.send('get', this.url('get', route, ...input));
  }

  /** A route's address, which holds no token. */
  url<M extends Method, R extends Route<M>>(
    _method: M,
    route: R,
    ...[input]: Inputs<R, M>
  ): string {
    return address(this.settings.baseUrl, route, input);
  }

  /** An address for the browser to download. A link has no headers, so the XSRF token is in it. */
  link<R extends Route<'get'>>(route: R, ...[input]: Inputs<R, 'get'>): string {
    return address(this.settings.baseUrl, route, { ...(input as Values), _xsrf: xsrfToken() });
  }

  openSocket<R extends Route<'get'>>(route: R, ...[input]: Inputs<R, 'get'>): WebSocket {
    const { wsUrl, appendToken, token } = this.settings;
    const values = { ...(input as Values), token: (appendToken && token) || undefined };
    return new this.settings.WebSocket(address(wsUrl, route, values));
  }

  /** Change the person's Jupyter identity. The route is Jupyter's own. */
  async updateMe(body: { name: string; display_name: string; initials: string }): Promise<void> {
    await this.send('patch', URLExt.join(this.settings.baseUrl, 'api/me'), body);
  }

  private caller<M extends Method>(method: M) {
    return async <R extends JsonRoute<M>>(route: R, ...[input]: Inputs<R, M>) => {
      const { body = method === 'post' ? {} : undefined, ...values } = (input ?? {}) as {
        body?: object;
      };
      const response = await this.send(method, address(this.settings.baseUrl, route, values), body);
      return (response.status === 204 ? undefined : await response.json()) as Reply<R, M>;
    };
  }

  private async send(method: Method, url: string, body?: object): Promise<Response> {
    const init = { method: method.toUpperCase(), body: body && JSON.stringify(body) };
    const response = await ServerConnection.makeRequest(url, init, this.settings);
    if (!response.ok) {
      throw await ServerConnection.ResponseError.create(response);
    }
    return response;
  }
}
