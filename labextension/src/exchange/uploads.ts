/** The files of a session's next prompt, from the first byte sent until the prompt takes them. */
import type { Api } from '../client/api';
import { messageOf } from '../client/errors';
import type { SessionFile } from '../client/types';
import { Value } from '../client/value';
import { sizeLabel } from '../common/measures';
import { hasText, Stored } from '../common/stored';
import { trans } from '../translation';
import { LARGEST_UPLOAD, uploadFile } from './files';

export interface Upload {
  key: string;
  name: string;
  /** From 0 to 1. */
  progress: number;
  file?: SessionFile;
  location?: string;
  error?: string;
}

/** A prompt's context holds fifty references, and some are files of the project. */
const MOST_FILES = 30;
let count = 0;

export class Uploads {
  readonly list: Value<Upload[]>;

  private readonly running = new Map<string, { done: Promise<void>; stop: AbortController }>();

  /** When `lasting`, finished uploads are still there after a reload, as typed text is. */
  constructor(
    private readonly api: Api,
    private readonly session: string,
    lasting = false
  ) {
    const stored = lasting ? new Stored(`attachments:${session}`, areFinished) : null;
    this.list = new Value(stored?.get() ?? []);
    this.list.subscribe(() => {
      const done = this.list.get().filter(upload => upload.file);
      stored?.set(done.length > 0 ? done : null);
    });
  }

  add(files: File[]): void {
    for (const file of files) {
      const key = `${Date.now()}-${count++}`;
      const error = this.refusalOf(file);
      this.list.set([...this.list.get(), { key, name: file.name, progress: 0, error }]);
      if (!error) {
        const stop = new AbortController();
        this.running.set(key, { done: this.send(key, file, stop.signal), stop });
      }
    }
  }

  remove({ key, file }: Upload): void {
    this.running.get(key)?.stop.abort();
    this.list.set(this.list.get().filter(upload => upload.key !== key));
    // If this fails, the file is still deleted with its session.
    void (
      file &&
      this.api
        .delete('/sessions/{session}/files/{file}', { session: file.session, file: file.id })
        .catch(() => undefined)
    );
  }

  async settled(): Promise<void> {
    await Promise.all([...this.running.values()].map(each => each.done));
  }

  /** Wait for the uploads under way, and take all off the list. Null when one has failed. */
  async take(): Promise<Upload[] | null> {
    const keys = new Set(this.list.get().map(upload => upload.key));
    await this.settled();
    const taken = this.list.get().filter(upload => keys.has(upload.key));
    if (taken.some(upload => upload.error)) {
      return null;
    }
    this.list.set(this.list.get().filter(upload => !keys.has(upload.key)));
    return taken;
  }

  putBack(taken: Upload[]): void {
    this.list.set([...taken, ...this.list.get()]);
  }

  private refusalOf(file: File): string | undefined {
    if (file.size > LARGEST_UPLOAD) {
      return trans.__(
        'It is over %1, the limit for one file. Put it in the project instead.',
        sizeLabel(LARGEST_UPLOAD)
      );
    }
    const full = this.list.get().filter(upload => !upload.error).length >= MOST_FILES;
    return full ? trans.__('A prompt takes at most %1 files.', MOST_FILES) : undefined;
  }

  private async send(key: string, source: File, signal: AbortSignal): Promise<void> {
    const update = (news: Partial<Upload>) =>
      this.list.set(this.list.get().map(each => (each.key === key ? { ...each, ...news } : each)));
    try {
      const sent = await uploadFile(
        this.api,
        this.session,
        source,
        progress => update({ progress }),
        signal
      );
      update({ ...sent, name: sent.file.name, progress: 1 });
    } catch (error) {
      const unknown = trans.__('It could not be sent. Is it a folder, or the server away?');
      update({ error: messageOf(error) || unknown });
    } finally {
      this.running.delete(key);
    }
  }
}

function areFinished(value: unknown): value is Upload[] {
  const isFinished = (each: unknown) =>
    hasText(each, 'key', 'name') && hasText(each.file, 'session', 'id', 'name', 'type');
  return Array.isArray(value) && value.every(isFinished);
}
