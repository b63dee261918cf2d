/** The routes for review and history as typed calls, with the records that they give. */
import { type Api, query, route } from './api';
import type { Body, Outcome, Reply, Schemas } from './types';

export type Action = Schemas['Action'];
export type Author = Schemas['Author'];
export type CellDiff = Schemas['CellDiff'];
export type Conflict = Schemas['Conflict'];
export type Diff = Schemas['Diff'];
export type FileChange = Schemas['FileChange'];
export type Hunk = Schemas['Hunk'];
export type MassDeletion = Schemas['MassDeletion'];
export type OpenConflict = Review['conflicts'][number];
export type Restore = Schemas['Restore'];
export type Review = Schemas['Review'];
export type Side = Schemas['Side'];
export type TimelineEntry = Schemas['TimelineEntry'];
export type Version = Schemas['Version'];

export type DiffOf<T extends Diff['type']> = Extract<Diff, { type: T }>;
export type Resolution = Body<'/sessions/{session}/review/conflict', 'post'>;
export type Undoing = Body<'/sessions/{session}/review/undo', 'post'>;

export class HistoryApi {
  constructor(private readonly api: Api) {}

  review(id: string, turn?: string): Promise<Review> {
    return this.api.json('GET', route`sessions/${id}/review` + query({ turn }));
  }

  reviewDiff(id: string, turns: string, path: string): Promise<Diff> {
    return this.api.json('GET', route`sessions/${id}/review/diff` + query({ turns, path }));
  }

  keep(id: string, body: Body<'/sessions/{session}/review/keep', 'post'>): Promise<unknown> {
    return this.api.json('POST', route`sessions/${id}/review/keep`, body);
  }

  undo(id: string, body: Undoing): Promise<Outcome> {
    return this.api.json('POST', route`sessions/${id}/review/undo`, body);
  }

  conflict(id: string, turns: string, path: string, parts: string): Promise<Conflict> {
    const about = query({ turns, path, parts });
    return this.api.json('GET', route`sessions/${id}/review/conflict` + about);
  }

  resolve(id: string, body: Resolution): Promise<Outcome> {
    return this.api.json('POST', route`sessions/${id}/review/conflict`, body);
  }

  restoreConflict(restore: string, path: string): Promise<Conflict> {
    return this.api.json('GET', route`history/restores/${restore}/conflict` + query({ path }));
  }

  resolveRestore(
    restore: string,
    body: Body<'/history/restores/{restore}/conflict', 'post'>
  ): Promise<Outcome> {
    return this.api.json('POST', route`history/restores/${restore}/conflict`, body);
  }

  versions(path: string, limit: number): Promise<Reply<'/history/versions'>> {
    return this.api.json('GET', 'history/versions' + query({ path, limit }));
  }

  diff(before: string | undefined, after: string): Promise<Diff> {
    return this.api.json('GET', 'history/diff' + query({ before, after }));
  }

  content(version: string, masked = false): Promise<Response> {
    const how = masked ? '?masked=true' : '';
    return this.api.request('GET', route`history/versions/${version}/content` + how);
  }

  timeline(author: string, limit: number, folder?: string): Promise<Reply<'/history/timeline'>> {
    return this.api.json('GET', 'history/timeline' + query({ author, limit, folder }));
  }

  checkpoints(limit: number): Promise<Reply<'/history/checkpoints'>> {
    return this.api.json('GET', 'history/checkpoints' + query({ limit }));
  }

  checkpoint(label: string): Promise<{ id: string }> {
    return this.api.json('POST', 'history/checkpoints', { label });
  }

  restores(limit: number): Promise<Reply<'/history/restores'>> {
    return this.api.json('GET', 'history/restores' + query({ limit }));
  }

  restore(body: Body<'/history/restores', 'post'>): Promise<Outcome> {
    return this.api.json('POST', 'history/restores', body);
  }

  undoRestore(
    restore: string,
    body: Body<'/history/restores/{restore}/undo', 'post'>
  ): Promise<Outcome> {
    return this.api.json('POST', route`history/restores/${restore}/undo`, body);
  }

  finish(restore: string, preview: boolean): Promise<Outcome> {
    return this.api.json('POST', route`history/restores/${restore}/finish`, { preview });
  }

  deleted(limit: number): Promise<Reply<'/history/deleted'>> {
    return this.api.json('GET', 'history/deleted' + query({ limit }));
  }

  recover(body: Body<'/history/recoveries', 'post'>): Promise<Outcome> {
    return this.api.json('POST', 'history/recoveries', body);
  }

  deletions(): Promise<Reply<'/history/deletions'>> {
    return this.api.json('GET', 'history/deletions');
  }

  dismiss(deletion: string): Promise<unknown> {
    return this.api.request('DELETE', route`history/deletions/${deletion}`);
  }

  unprotected(): Promise<Reply<'/history/unprotected'>> {
    return this.api.json('GET', 'history/unprotected');
  }

  diskUse(): Promise<Reply<'/history/disk'>> {
    return this.api.json('GET', 'history/disk');
  }

  purge(path: string, keep_current: boolean): Promise<Schemas['Purged']> {
    return this.api.json('POST', 'history/purge', { path, keep_current });
  }

  check(): Promise<Schemas['Integrity']> {
    return this.api.json('POST', 'history/check', {});
  }

  downloadVersion(version: string): void {
    this.api.download(route`history/versions/${version}/content`);
  }

  downloadZip(checkpoint: string, folder = ''): void {
    this.api.download(route`history/checkpoints/${checkpoint}/zip`, { folder });
  }
}
