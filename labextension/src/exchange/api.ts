/** The routes of a session's attachments and artifacts, as typed calls. */
import { type Api, route, xsrfToken } from '../client/api';
import type { Reference, Reply } from '../client/types';

export type SessionFile = Reply<'/sessions/{session}/files/{file}'>;
export type Start = Reply<'/sessions/{session}/files/{file}/preview'>;
/** Enough to find a file. */
export type FileId = Pick<SessionFile, 'session' | 'id'>;

interface Uploaded {
  file: SessionFile;
  location: string;
}

/** The server's limit, known here too so that a file past it is not sent at all. */
export const LARGEST = 100 * 1024 * 1024;

function at({ session, id }: FileId): string {
  return route`sessions/${session}/files/${id}`;
}

export function referenceTo({ name, id, session }: SessionFile): Reference {
  return { kind: 'attachment', path: name, file: id, session };
}

export async function listFiles(api: Api, session: string): Promise<SessionFile[]> {
  type Listing = Reply<'/sessions/{session}/files'>;
  return (await api.json<Listing>('GET', route`sessions/${session}/files`)).files;
}

export function describeFile(api: Api, file: FileId): Promise<SessionFile> {
  return api.json('GET', at(file));
}

export async function withdrawFile(api: Api, file: FileId): Promise<void> {
  await api.request('DELETE', at(file));
}

export function startOf(api: Api, file: FileId, lines: number): Promise<Start> {
  return api.json('GET', `${at(file)}/preview?lines=${lines}`);
}

export async function contentOf(api: Api, file: FileId & { type: string }): Promise<Blob> {
  const blob = await (await api.request('GET', `${at(file)}/content`)).blob();
  return blob.slice(0, blob.size, file.type);
}

export function saveFile(
  api: Api,
  file: FileId,
  path: string,
  overwrite: boolean
): Promise<{ path: string }> {
  return api.json('POST', `${at(file)}/save`, { path, overwrite });
}

export function downloadFile(api: Api, file: SessionFile): void {
  api.download(`${at(file)}/content`, {}, file.name);
}

/** It holds no token, since the page can read its own address. */
export function pageUrl(api: Api, file: FileId, active: boolean): string {
  return api.url(`${at(file)}/page?mode=${active ? 'active' : 'still'}`);
}

/** `fetch` cannot report an upload's progress, so this does what ServerConnection would. */
export function uploadFile(
  api: Api,
  session: string,
  file: File,
  progress: (part: number) => void,
  signal?: AbortSignal
): Promise<Uploaded> {
  const request = new XMLHttpRequest();
  const name = file.name.replace(/\p{Surrogate}/gu, '_');
  request.open('POST', api.url(route`sessions/${session}/attachments?name=${name}`));
  request.responseType = 'json';
  request.setRequestHeader('Content-Type', 'application/octet-stream');
  const xsrf = xsrfToken();
  if (xsrf) {
    request.setRequestHeader('X-XSRFToken', xsrf);
  }
  if (api.settings.token) {
    request.setRequestHeader('Authorization', `token ${api.settings.token}`);
  }
  request.upload.onprogress = ({ loaded, total }) => progress(loaded / (total || 1));
  signal?.addEventListener('abort', () => request.abort());
  return new Promise((resolve, reject) => {
    request.onloadend = () => {
      const reply = request.response as (Uploaded & { message?: string }) | null;
      if (request.status === 201 && reply) {
        resolve(reply);
      } else {
        const status = request.status ? `${request.status} ${request.statusText}` : '';
        reject(new Error(reply?.message ?? status));
      }
    };
    request.send(file);
  });
}
