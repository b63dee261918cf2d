/** Names a session's attachments and artifacts, and uploads one. */
import { type Api, xsrfToken } from '../client/api';
import type { Reply } from '../client/routes';
import type { Reference, SessionFile } from '../client/types';

/** Enough to find a file. */
export type FileId = Pick<SessionFile, 'session' | 'id'>;

type Uploaded = Reply<'/sessions/{session}/attachments', 'post'>;

/** The server's limit, known here too so that a file past it is not sent at all. */
export const LARGEST_UPLOAD = 100 * 1024 * 1024;

export function referenceTo({ name, id, session }: SessionFile): Reference {
  return { kind: 'attachment', path: name, file: id, session };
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
  request.open('POST', api.url('post', '/sessions/{session}/attachments', { session, name }));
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
