/** A block of code, highlighted as in JupyterLab's editors, with a button that copies it. */
import { Clipboard } from '@jupyterlab/apputils';
import { checkIcon, copyIcon } from '@jupyterlab/ui-components';
import React, { type ReactNode, useEffect, useLayoutEffect, useRef, useState } from 'react';

import { IconButton } from '../common/controls';
import { useSeen } from '../common/hooks';
import { trans } from '../translation';
import { useSurroundings } from './context';

/** Parsing more characters than this would be felt as a pause. */
const MOST_HIGHLIGHTED = 50_000;

/** @param wait Whether the code is still arriving. Highlighting waits until the code is whole. */
export function CodeBlock(props: {
  code: string;
  language: string;
  wait?: boolean;
  children?: ReactNode;
}) {
  const { code, language, wait } = props;
  const { languages } = useSurroundings();
  const frame = useRef<HTMLDivElement>(null);
  const node = useRef<HTMLElement>(null);
  const seen = useSeen(frame);

  useLayoutEffect(() => node.current?.replaceChildren(code), [code]);
  useEffect(() => {
    const known = languages?.findByName(language) ?? languages?.findByExtension(language);
    if (!seen || wait || !language || !known || code.length > MOST_HIGHLIGHTED) {
      return;
    }
    let current = true;
    const coloured = document.createElement('span');
    void languages?.highlight(code, known, coloured).then(() => {
      if (current) {
        node.current?.replaceChildren(coloured);
      }
    });
    return () => {
      current = false;
    };
  }, [code, language, languages, seen, wait]);

  return (
    <div ref={frame} className="jp-Agents-code">
      <pre tabIndex={0}>
        <code ref={node} />
      </pre>
      {props.children}
      <CopyButton text={code} />
    </div>
  );
}

function CopyButton({ text }: { text: string }) {
  const [copied, setCopied] = useState(false);
  return (
    <IconButton
      icon={copied ? checkIcon : copyIcon}
      label={copied ? trans.__('Copied') : trans.__('Copy code')}
      onClick={() => {
        Clipboard.copyToSystem(text);
        setCopied(true);
        window.setTimeout(() => setCopied(false), 1500);
      }}
    />
  );
}
