/** One version's contents: rendered, as source, or as its changes from another version. */
import React, { useCallback, useState } from 'react';

import type { Api } from '../client/api';
import type { Diff, Version } from '../client/types';
import { Callout } from '../common/controls';
import { FileDiff, SizeAndDownload } from '../diff/FileDiff';
import { NotebookView } from '../diff/Notebook';
import { Picture } from '../diff/Picture';
import { Source } from '../diff/Text';
import { Markdown } from '../markdown/Markdown';
import { trans } from '../translation';
import { useView } from '../views/context';
import { Pending, useLoaded } from '../views/loading';

export type Mode = 'rendered' | 'source' | 'changes';

/** Bytes of recent versions that are held, so that going back over them is instant. */
const CACHE_BYTES = 32 << 20;

export function isRenderable(path: string): boolean {
  return /\.(ipynb|md|markdown|svg|png|jpe?g|gif|webp|bmp|avif)$/i.test(path);
}

interface Shown {
  diff: Diff;
  mode: Mode;
  /** A notebook's own JSON. */
  source?: string;
}

/** Asks for one version at a time, and skips those that a dragged slider has already passed. */
class Fetcher {
  private readonly known = new Map<string, { shown: Shown; size: number }>();
  private last: Promise<Shown | null> = Promise.resolve(null);
  private wanted = '';

  constructor(private readonly api: Api) {}

  get(before: string | undefined, after: string, mode: Mode): Promise<Shown | null> {
    const key = (this.wanted = `${before} ${after} ${mode}`);
    const known = this.known.get(key);
    this.last = known
      ? Promise.resolve(known.shown)
      : this.last
          .catch(() => null)
          .then(previous =>
            key === this.wanted ? this.fetch(key, before, after, mode) : previous
          );
    return this.last;
  }

  private async fetch(key: string, before: string | undefined, after: string, mode: Mode) {
    const diff = await this.api.get('/history/diff', { before, after });
    const json =
      mode === 'source' && diff.type === 'notebook'
        ? await this.api.read('/history/versions/{version}/content', {
            version: after,
            masked: true
          })
        : undefined;
    const shown = { diff, mode, source: await json?.text() };
    this.known.set(key, { shown, size: (diff.before?.size ?? 0) + (diff.after?.size ?? 0) });
    let bytes = [...this.known.values()].reduce((sum, { size }) => sum + size, 0);
    for (const [oldest, { size }] of this.known) {
      if (bytes > CACHE_BYTES && this.known.delete(oldest)) {
        bytes -= size;
      }
    }
    return shown;
  }
}

export function VersionView(props: { version: Version; base?: Version; mode: Mode }) {
  const { version, base } = props;
  const { client } = useView();
  const [fetcher] = useState(() => new Fetcher(client.api));
  // All that there is to show of a deletion is what went.
  const mode = version.deleted ? 'changes' : props.mode;
  const before = mode === 'changes' && !base?.unavailable ? base?.id : undefined;
  const loaded = useLoaded(
    useCallback(() => fetcher.get(before, version.id, mode), [fetcher, before, version.id, mode])
  );
  if (version.unavailable) {
    return <Callout level="warning" text={version.unavailable} />;
  }
  return (
    <div aria-busy={loaded.stale}>
      {mode === 'changes' && base?.unavailable && (
        <Callout
          level="warning"
          text={trans.__('The other version cannot be shown. %1', base.unavailable)}
        />
      )}
      <Pending of={loaded} />
      {loaded.value && <Contents {...loaded.value} />}
    </div>
  );
}

function Contents({ diff, mode, source }: Shown) {
  const { path, after } = diff;
  if (mode === 'changes' || !after) {
    return <FileDiff diff={diff} />;
  }
  switch (diff.type) {
    case 'notebook':
      return source ? <Source text={source} language="json" /> : <NotebookView diff={diff} />;
    case 'image':
      return <Picture side={after} mime={diff.mime} path={path} />;
    case 'binary':
      return (
        <Callout level="info" text={diff.reason}>
          <SizeAndDownload side={after} />
        </Callout>
      );
    case 'text':
      if (mode === 'rendered' && /\.svg$/i.test(path)) {
        return <Picture side={after} mime="image/svg+xml" path={path} />;
      }
      if (mode === 'rendered' && /\.(md|markdown)$/i.test(path)) {
        return <Markdown text={diff.after_text} />;
      }
      return (
        <>
          {diff.note && <Callout level="info" text={diff.note} />}
          {!diff.after_text && <Callout level="info" text={trans.__('It is empty.')} />}
          <Source text={diff.after_text} language={path} />
        </>
      );
    default:
      return <FileDiff diff={diff} />;
  }
}
