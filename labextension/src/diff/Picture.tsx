/** A stored version of an image. */
import React, { useCallback, useState } from 'react';

import type { Side } from '../client/types';
import { dataUrl } from '../common/download';
import { sizeLabel } from '../common/measures';
import { trans } from '../translation';
import { useView } from '../views/context';
import { Pending, useLoaded } from '../views/loading';

export function Picture({ side, mime, path }: { side: Side; mime: string; path: string }) {
  const { client } = useView();
  const [drawn, setDrawn] = useState<string | null>('');
  const { version, size } = side;
  const url = useLoaded(
    useCallback(async () => {
      const stored = await client.api.read('/history/versions/{version}/content', { version });
      return dataUrl(new Blob([await stored.blob()], { type: mime }));
    }, [client, version, mime])
  );
  return (
    <div className="jp-Agents-picture">
      <Pending of={url} />
      {url.value && (
        <img
          src={url.value}
          alt={path}
          onLoad={({ currentTarget: image }) =>
            setDrawn(`${image.naturalWidth} × ${image.naturalHeight}`)
          }
          onError={() => setDrawn(null)}
        />
      )}
      <small>
        {[drawn ?? trans.__('Not a readable image'), sizeLabel(size)].filter(Boolean).join(' · ')}
      </small>
    </div>
  );
}
