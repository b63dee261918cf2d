/** Previews of a session's files. Nothing in one can act on Jupyter's origin. */
import React, { type ReactNode, useCallback, useEffect, useState } from 'react';

import type { Api } from '../client/api';
import type { SessionFile } from '../client/types';
import { Button, Callout, Spinner } from '../common/controls';
import { dataUrl } from '../common/download';
import type { Services } from '../common/services';
import { trans } from '../translation';
import { type Loaded, useLoaded } from '../views/loading';
import { openFile } from './actions';

/** A larger file is fetched only when someone asks to see it. */
export const LARGEST_AUTO_PREVIEW = 20 * 1024 * 1024;
const LINES = { card: 8, tab: 1000 };
const NUMBER = /^[-+−]?[\d.,\s]*\d(e[-+]?\d+)?\s?%?$/i;

interface Props {
  file: SessionFile;
  services: Services;
  /** Whether the preview fills a tab, not a card. */
  whole?: boolean;
}

export function Preview(props: Props) {
  const { preview } = props.file;
  const Kind =
    preview === 'html' ? HtmlPage : preview === 'table' || preview === 'text' ? Excerpt : Picture;
  return (
    <div className="jp-Agents-preview" data-kind={preview}>
      <Kind {...props} />
    </div>
  );
}

/** An address for an image or a PDF. An SVG gets a data URL, so it cannot script our origin. */
export function useAddress(api: Api, { session, id, type }: SessionFile): Loaded<string> {
  const loaded = useLoaded(
    useCallback(async () => {
      const content = await api.read('/sessions/{session}/files/{file}/content', {
        session,
        file: id
      });
      const blob = new Blob([await content.blob()], { type });
      return type === 'image/svg+xml' ? dataUrl(blob) : URL.createObjectURL(blob);
    }, [api, session, id, type])
  );
  useEffect(() => () => URL.revokeObjectURL(loaded.value ?? ''), [loaded.value]);
  return loaded;
}

function loadingOrError({ error, reload }: Loaded<unknown>): ReactNode {
  return error === undefined ? (
    <p role="img" aria-label={trans.__('Loading…')}>
      <Spinner />
    </p>
  ) : (
    <Callout level="error" text={error}>
      <Button onClick={() => void reload()}>{trans.__('Try Again')}</Button>
    </Callout>
  );
}

function Picture({ file, services, whole }: Props) {
  const { client } = services;
  const address = useAddress(client.api, file);
  const [broken, setBroken] = useState(false);
  const unshown = <p>{trans.__('This browser cannot show the file. You can download it.')}</p>;
  if (!address.value) {
    return loadingOrError(address);
  }
  if (file.preview === 'pdf') {
    return (
      <object
        data={`${address.value}#toolbar=${whole ? 1 : 0}&navpanes=0&view=FitH`}
        type={file.type}
        title={file.name}
      >
        {unshown}
      </object>
    );
  }
  return broken ? (
    unshown
  ) : (
    <img src={address.value} alt={file.caption ?? file.name} onError={() => setBroken(true)} />
  );
}

function HtmlPage({ file, services: { client } }: Props) {
  const [active, setActive] = useState(false);
  return (
    <>
      {/* The address holds no token, since the page can read its own address. */}
      <iframe
        key={String(active)}
        title={file.name}
        sandbox={active ? 'allow-scripts' : ''}
        referrerPolicy="no-referrer"
        src={client.api.url('get', '/sessions/{session}/files/{file}/page', {
          session: file.session,
          file: file.id,
          mode: active ? 'active' : 'still'
        })}
      />
      <footer>
        <small>
          {active
            ? trans.__('Scripts run apart from Jupyter, and can reach the web.')
            : trans.__('Scripts and web content are off.')}
        </small>
        <Button onClick={() => setActive(!active)}>
          {active ? trans.__('Turn Off') : trans.__('Turn On')}
        </Button>
      </footer>
    </>
  );
}

function Excerpt({ file, services, whole }: Props) {
  const { client, commands } = services;
  const { session, id } = file;
  const lines = whole ? LINES.tab : LINES.card;
  const excerpt = useLoaded(
    useCallback(
      () =>
        client.api.get('/sessions/{session}/files/{file}/preview', { session, file: id, lines }),
      [client, session, id, lines]
    )
  );
  if (!excerpt.value) {
    return loadingOrError(excerpt);
  }
  const { rows, text, more } = excerpt.value;
  return (
    <>
      <div tabIndex={0} role="group" aria-label={trans.__('Preview of %1', file.name)}>
        {rows ? <Table rows={rows} /> : <pre>{text}</pre>}
      </div>
      {more && (
        <footer>
          <small>
            {whole
              ? trans.__('This is only the start. Save or download the file for all of it.')
              : trans.__('This is only the start.')}
          </small>
          {!whole && (
            <Button onClick={() => openFile(commands, file)}>{trans.__('Show More')}</Button>
          )}
        </footer>
      )}
    </>
  );
}

function Table({ rows: [head = [], ...body] }: { rows: string[][] }) {
  const width = Math.max(head.length, ...body.map(row => row.length));
  const columns = Array.from({ length: width }, (_, at) => ({
    at,
    numeric: (body.length > 0 && body.every(row => !row[at] || NUMBER.test(row[at]))) || undefined
  }));
  const cells = (row: string[], Cell: 'th' | 'td') =>
    columns.map(({ at, numeric }) => (
      <Cell key={at} data-numeric={numeric}>
        {row[at]}
      </Cell>
    ));
  return (
    <table>
      <thead>
        <tr>{cells(head, 'th')}</tr>
      </thead>
      <tbody>
        {body.map((row, at) => (
          <tr key={at}>{cells(row, 'td')}</tr>
        ))}
      </tbody>
    </table>
  );
}
