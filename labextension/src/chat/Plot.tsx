/** An image from a tool call's output, fetched once it comes into view. */
import React, { useEffect, useRef, useState } from 'react';

import { useSeen } from '../common/hooks';
import { Image } from '../markdown/Image';
import { useChat } from '../panels/context';
import { trans } from '../translation';

export function Plot({ name }: { name: string }) {
  const { id, client } = useChat();
  const frame = useRef<HTMLDivElement>(null);
  const seen = useSeen(frame);
  const [source, setSource] = useState<string>();
  useEffect(() => {
    if (seen) {
      client.api
        .read('/sessions/{session}/output', { session: id, call: name })
        .then(response => response.text())
        .then(setSource, () => setSource('data:'));
    }
  }, [client, id, name, seen]);
  return <div ref={frame}>{source && <Image source={source} alt={trans.__('Plot')} />}</div>;
}
