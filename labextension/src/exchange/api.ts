/** The routes of a session's attachments and artifacts, as typed calls. */
import { type Api, route, xsrfToken } from '../client/api';
import type { Reference, Reply } from '../client/types';

export type SessionFile = Reply<'/sessions/{session}/files/{file}'>;
export type Start = Reply<'/sessions/{session}/files/{file}/preview'>;
/** Enough to find a file. */
export type FileId = Pick<SessionFile, 'session' | 'id'>;

export interface Uploaded {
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

export class FilesApi {
  constructor(private readonly api: Api) {}

  async all(session: string): Promise<SessionFile[]> {
    type Listing = Reply<'/sessions/{session}/files'>;
    return (await this.api.json<Listing>('GET', route`sessions/${session}/files`)).files;
  }

  get(file: FileId): Promise<SessionFile> {
    return this.api.json('GET', at(file));
  }

  async withdraw(file: FileId): Promise<void> {
    await this.api.request('DELETE', at(file));
  }

  start(file: FileId, lines: number): Promise<Start> {
    return this.api.json('GET', `${at(file)}/preview?lines=${lines}`);
  }

  async content(file: FileId & { type: string }): Promise<Blob> {
    const blob = await (await this.api.request('GET', `${at(file)}/content`)).blob();
    return blob.slice(0, blob.size, file.type);
  }

  save(file: FileId, path: string, overwrite: boolean): Promise<{ path: string }> {
    return this.api.json('POST', `${at(file)}/save`, { path, overwrite });
  }

  download(file: SessionFile): void {
    this.api.download(`${at(file)}/content`, {}, file.name);
  }

  /** It holds no token, since the page can read its own address. */
  pageUrl(file: FileId, active: boolean): string {
    return this.api.url(`${at(file)}/page?mode=${active ? 'active' : 'still'}`);
  }

  /** `fetch` cannot report an upload's progress, so this does what ServerConnection would. */
  upload(
    session: string,
    file: File,
    progress: (part: number) => void,
    signal?: AbortSignal
  ): Promise<Uploaded> {
    const request = new XMLHttpRequest();
    const name = file.name.replace(/\p{Surrogate}/gu, '_');
    request.open('POST', this.api.url(route`sessions/${session}/attachments?name=${name}`));
    request.responseType = 'json';
    request.setRequestHeader('Content-Type', 'application/octet-stream');
    const xsrf = xsrfToken();
    if (xsrf) {
      request.setRequestHeader('X-XSRFToken', xsrf);
    }
    if (this.api.settings.token) {
      request.setRequestHeader('Authorization', `token ${this.api.settings.token}`);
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
}
