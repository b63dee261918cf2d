/** Images. The project's own are shown; one from elsewhere is fetched only after a click. */
import { imageIcon } from '@jupyterlab/ui-components';
import React, { useEffect, useState } from 'react';

import { Button, Icon } from '../common/controls';
import { resolveTarget } from '../documents/paths';
import { trans } from '../translation';
import { useSurroundings } from './context';
import { FileLink } from './Link';

export function Image({ source, alt }: { source: string; alt: string }) {
  const target = resolveTarget(source, useSurroundings().place);
  if (/^data:image\/(png|jpeg|gif|webp);/.test(source)) {
    return <Picture url={source} alt={alt} />;
  }
  if (!target) {
    return <Missing name={alt || source} />;
  }
  return target.kind === 'file' ? (
    <ProjectImage key={target.path} path={target.path} alt={alt} />
  ) : (
    <RemoteImage key={target.url} url={target.url} alt={alt} />
  );
}

export function ProjectImage({ path, alt }: { path: string; alt?: string }) {
  const { files } = useSurroundings();
  const [url, setUrl] = useState<string>();
  useEffect(() => void files.url(path).then(setUrl), [files, path]);
  return <FileLink path={path}>{url && <Picture url={url} alt={alt || path} />}</FileLink>;
}

/** The address of an image can carry the project's secrets out, so a person decides. */
function RemoteImage({ url, alt }: { url: string; alt: string }) {
  const [wanted, setWanted] = useState(false);
  if (wanted) {
    return <Picture url={url} alt={alt || url} />;
  }
  return (
    <Button
      title={alt ? `${alt}\n${url}` : url}
      onClick={event => {
        event.preventDefault(); // The image may be inside a link.
        setWanted(true);
      }}
    >
      <Icon icon={imageIcon} />
      {trans.__('Load image from %1', new URL(url).host)}
    </Button>
  );
}

function Picture({ url, alt }: { url: string; alt: string }) {
  const [failed, setFailed] = useState(false);
  return failed ? (
    <Missing name={alt} />
  ) : (
    <img
      className="jp-Agents-image"
      loading="lazy"
      referrerPolicy="no-referrer"
      src={url}
      alt={alt}
      onError={() => setFailed(true)}
    />
  );
}

function Missing({ name }: { name: string }) {
  return <span className="jp-Agents-muted">{trans.__('Image not available: %1', name)}</span>;
}
