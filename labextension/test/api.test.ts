/** How calls become requests. `npm run check` compiles this file, for the calls that must not. */
import { PageConfig } from '@jupyterlab/coreutils';
import { ServerConnection } from '@jupyterlab/services';
import { afterEach, expect, test, vi } from 'vitest';

import { Api, xsrfToken } from '../src/client/api';
import { nullOn } from '../src/client/errors';

const BASE = 'http://localhost/user/ada/';
const OURS = `${BASE}api/agents`;

function serving(reply: () => Response = () => Response.json({})) {
  const requests: Request[] = [];
  const fetch = (request: RequestInfo) => {
    requests.push(request as Request);
    return Promise.resolve(reply());
  };
  const options = { baseUrl: BASE, token: 'secret', init: { cache: 'default' as const }, fetch };
  return { api: new Api(ServerConnection.makeSettings(options)), requests };
}

afterEach(() => void vi.unstubAllGlobals());

test('each parameter is escaped as one part of the path or the query', async () => {
  const { api, requests } = serving();
  const path = 'é +&#?/%.txt';
  await api.get('/sessions/{session}/turns/{turn}/diff', { session: '{turn}/$&', turn: '1', path });
  const url = new URL(requests[0]!.url);
  expect(url.pathname).toBe('/user/ada/api/agents/sessions/%7Bturn%7D%2F%24%26/turns/1/diff');
  expect([...url.searchParams]).toEqual([['path', path]]);
});

test('only an undefined parameter is left out', () => {
  const { api } = serving();
  expect(api.url('get', '/memory', { query: '', limit: 0 })).toBe(`${OURS}/memory?query=&limit=0`);
  expect(api.url('get', '/memory', { query: undefined })).toBe(`${OURS}/memory`);
});

test('a request has its method, its body and both tokens, and a link only the XSRF token', async () => {
  const { api, requests } = serving(() => new Response(null, { status: 204 }));
  vi.stubGlobal('document', { cookie: '_xsrf=2|ab' });
  expect(await api.patch('/memory', { body: { enabled: false } })).toBeUndefined();
  const [request] = requests as [Request];
  expect([request.method, request.url]).toEqual(['PATCH', `${OURS}/memory`]);
  expect(await request.json()).toEqual({ enabled: false });
  expect(request.headers.get('Authorization')).toBe('token secret');
  expect(request.headers.get('X-XSRFToken')).toBe('2|ab');
  expect(api.link('/history/versions/{version}/content', { version: '7' })).toBe(
    `${OURS}/history/versions/7/content?_xsrf=2%7Cab`
  );
});

test('of several XSRF cookies, the one that the server reads is used', () => {
  vi.stubGlobal('document', { cookie: '_xsrf=deep; other_xsrf=no; _xsrf=root' });
  expect(xsrfToken()).toBe('root');
  PageConfig.setOption('hubPrefix', '/hub/');
  expect(xsrfToken()).toBe('deep');
  PageConfig.setOption('hubPrefix', '');
});

test('a refusal is thrown with the server’s words', async () => {
  const { api } = serving(() => Response.json({ message: 'No such note.' }, { status: 404 }));
  const reading = () => api.get('/memory/notes/{note}', { note: 'gone' });
  await expect(reading().catch(nullOn(409))).rejects.toThrow('No such note.');
  expect(await reading().catch(nullOn(404))).toBeNull();
});

export async function callsThatMustNotCompile(api: Api) {
  // @ts-expect-error No such route.
  await api.get('/statuses');
  // @ts-expect-error No such method on the route.
  await api.delete('/status');
  // @ts-expect-error The route takes no parameters.
  await api.get('/status', { limit: 1 });
  // @ts-expect-error The path's parameter is missing.
  await api.get('/sessions/{session}');
  // @ts-expect-error A misspelt query.
  await api.get('/history/versions', { path: 'a', limitt: 1 });
  // @ts-expect-error A query of the wrong type.
  await api.get('/history/versions', { path: 1 });
  // @ts-expect-error The body is missing.
  await api.post('/history/purge');
  // @ts-expect-error A misspelt field of the body.
  await api.post('/history/purge', { body: { path: 'a', keep_curent: true } });
  // @ts-expect-error The reply is not JSON.
  await api.get('/sessions/{session}/text', { session: 'a' });
  // @ts-expect-error No such field in the reply.
  return (await api.get('/status')).rolle;
}
