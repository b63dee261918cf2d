/** A cell's saved outputs, rendered as untrusted: nothing runs, and nothing is fetched. */
import {
  type IOutputAreaModel,
  OutputAreaModel,
  SimplifiedOutputArea
} from '@jupyterlab/outputarea';
import type { IRenderMime } from '@jupyterlab/rendermime';
import { Widget } from '@lumino/widgets';
import React, { useLayoutEffect, useRef, useState } from 'react';

import { Callout } from '../common/controls';
import { trans } from '../translation';
import { useView } from '../views/context';

type Values = IOutputAreaModel.IOptions['values'];

const MOST_OUTPUTS = 50;

/** JupyterLab's sanitizer lets images load from anywhere, and an address can carry secrets out. */
function offline(sanitizer: IRenderMime.ISanitizer): IRenderMime.ISanitizer {
  return {
    sanitize: (dirty, options) => {
      const inert = document.createElement('template');
      // eslint-disable-next-line no-restricted-syntax -- A template's content is inert.
      inert.innerHTML = sanitizer.sanitize(dirty, options);
      for (const element of inert.content.querySelectorAll('*')) {
        for (const { name, value } of [...element.attributes]) {
          const address = /^(src|srcset|poster|background)$/.test(name);
          if (address ? name !== 'src' || !value.startsWith('data:') : fetches(name, value)) {
            element.removeAttribute(name);
          }
        }
      }
      // eslint-disable-next-line no-restricted-syntax -- Sanitized again, as it was parsed again.
      return sanitizer.sanitize(inert.innerHTML, options);
    }
  };
}

function fetches(attribute: string, value: string): boolean {
  return attribute === 'style' && /url|image|\\/i.test(value);
}

/** A file holds a text as a list of lines, between which JupyterLab would put commas or gaps. */
function withLinesJoined(output: unknown): unknown {
  const joined = (value: unknown) => (Array.isArray(value) ? value.join('') : value);
  const { text, data } = (output ?? {}) as { text?: unknown; data?: object };
  const byType = Object.entries(data ?? {}).map(([type, value]: [string, unknown]) => [
    type,
    /[/+]json$/.test(type) ? value : joined(value)
  ]);
  return {
    ...(output as object),
    ...(text !== undefined && { text: joined(text) }),
    ...(data && { data: Object.fromEntries(byType) as object })
  };
}

/** JupyterLab draws SVG only when trusted. As an image's source it can neither run nor fetch. */
function withSvgAsImage(output: unknown): unknown {
  const data = (output as { data?: Record<string, unknown> } | null)?.data;
  const svg = data?.['image/svg+xml'] as string | undefined;
  if (!svg || !data || data['text/html'] || data['image/png']) {
    return output;
  }
  const source = encodeURIComponent(svg.replace(/\p{Surrogate}/gu, ''));
  const html = `<img src="data:image/svg+xml,${source}">`;
  return { ...(output as object), data: { ...data, 'text/html': html } };
}

export function Outputs({ outputs }: { outputs: unknown[] }) {
  const { rendermime: registry } = useView();
  const host = useRef<HTMLDivElement>(null);
  const [broken, setBroken] = useState<unknown>();
  useLayoutEffect(() => {
    const rendermime = registry.clone({ sanitizer: offline(registry.sanitizer) });
    try {
      // The model joins and edits the outputs that it is given.
      const values = structuredClone(outputs.map(withLinesJoined).map(withSvgAsImage)) as Values;
      const model = new OutputAreaModel({ values, trusted: false });
      const area = new SimplifiedOutputArea({ model, rendermime, maxNumberOutputs: MOST_OUTPUTS });
      Widget.attach(area, host.current!);
      return () => {
        area.dispose();
        model.dispose();
      };
    } catch {
      setBroken(outputs);
    }
  }, [outputs, registry]);
  return (
    <div className="jp-Agents-outputs" role="group" aria-label={trans.__('Outputs')} tabIndex={0}>
      <div
        ref={host}
        onLoadCapture={({ target }) => {
          // JupyterLab's renderer gives a plot no text at all.
          if (target instanceof HTMLImageElement && !target.hasAttribute('alt')) {
            target.alt = trans.__('Plot');
          }
        }}
      />
      {broken === outputs && (
        <Callout level="warning" text={trans.__('These outputs are not valid.')} />
      )}
    </div>
  );
}
