/** A session's file as a card: its name, what can be done with it, and a preview. */
import { downloadIcon, launchIcon, saveIcon } from '@jupyterlab/ui-components';
import React, { useRef, useState } from 'react';

import type { SessionFile } from '../client/types';
import { Disclosure, Icon, IconButton } from '../common/controls';
import { download } from '../common/download';
import { useSeen } from '../common/hooks';
import { sizeLabel } from '../common/measures';
import { attempt } from '../common/report';
import type { Services } from '../common/services';
import { trans } from '../translation';
import { openFile, saveToProject } from './actions';
import { iconFor } from './icons';
import { LARGEST_AUTO_PREVIEW, Preview } from './Preview';

/** Of many files at once, only the first few start with their previews open. */
const UNFOLDED = 6;

export function Artifacts({ files, services }: { files: SessionFile[]; services: Services }) {
  return (
    <div className="jp-Agents-artifacts">
      {files.map((file, at) => (
        <Artifact key={file.id} file={file} services={services} folded={at >= UNFOLDED} />
      ))}
    </div>
  );
}

function Artifact(props: { file: SessionFile; services: Services; folded: boolean }) {
  const { file, services, folded } = props;
  const { commands } = services;
  const card = useRef<HTMLElement>(null);
  const seen = useSeen(card);
  const light = file.size <= LARGEST_AUTO_PREVIEW || ['table', 'text'].includes(file.preview ?? '');
  const [open, setOpen] = useState(!folded && light);
  return (
    <section ref={card} className="jp-Agents-artifact" aria-label={file.name}>
      <header>
        {file.preview ? (
          <Disclosure open={open} onToggle={setOpen}>
            <FileName file={file} />
          </Disclosure>
        ) : (
          <p>
            <FileName file={file} />
          </p>
        )}
        {file.preview && (
          <IconButton
            icon={launchIcon}
            label={trans.__('Open')}
            onClick={() => openFile(commands, file)}
          />
        )}
        <SaveButtons file={file} services={services} />
      </header>
      {file.caption && <p>{file.caption}</p>}
      {file.preview && open && seen && <Preview file={file} services={services} />}
    </section>
  );
}

export function FileName({ file }: { file: SessionFile }) {
  return (
    <>
      <Icon icon={iconFor(file)} />
      <span className="jp-Agents-line" title={file.name}>
        {file.name}
      </span>{' '}
      <small>{sizeLabel(file.size)}</small>
    </>
  );
}

/** The two ways to take a file out of its session. */
export function SaveButtons({ file, services }: { file: SessionFile; services: Services }) {
  return (
    <>
      <IconButton
        icon={downloadIcon}
        label={trans.__('Download')}
        onClick={() =>
          download(
            services.client.api.link('/sessions/{session}/files/{file}/content', {
              session: file.session,
              file: file.id
            }),
            file.name
          )
        }
      />
      <IconButton
        icon={saveIcon}
        needs="editor"
        label={trans.__('Save to project')}
        onClick={() =>
          void attempt(trans.__('Could not save %1', file.name), saveToProject(services, file))
        }
      />
    </>
  );
}
