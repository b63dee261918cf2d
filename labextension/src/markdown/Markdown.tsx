/** Draws Markdown as React elements. No markup is ever made from a string, so HTML stays text. */
import type Token from 'markdown-it/lib/token.mjs';
import React, { createElement, type CSSProperties, memo, type ReactNode, useRef } from 'react';

import { type Block, NOTHING, parse } from './blocks';
import { CodeBlock } from './CodeBlock';
import { Formula } from './Formula';
import { Image } from './Image';
import { InsertCell } from './InsertCell';
import { InlineCode, Link } from './Link';

/** @param growing Whether more text is on its way, so that the last block may be unfinished. */
export function Markdown({ text, growing = false }: { text: string; growing?: boolean }) {
  const parsed = useRef(NOTHING);
  parsed.current = parse(text, parsed.current);
  const { blocks } = parsed.current;
  return (
    <div className="jp-Agents-markdown">
      {blocks.map((block, at) => (
        <BlockView key={at} block={block} growing={growing && at === blocks.length - 1} />
      ))}
    </div>
  );
}

const BlockView = memo(function BlockView({ block, growing }: { block: Block; growing: boolean }) {
  return <>{draw(block.tokens, growing)}</>;
});

/** Turn a flat list of opening, closing and leaf tokens into a tree. */
function draw(tokens: Token[], growing: boolean): ReactNode[] {
  const parents: { token: Token; siblings: ReactNode[] }[] = [];
  let nodes: ReactNode[] = [];
  tokens.forEach((token, key) => {
    if (token.nesting === 1) {
      parents.push({ token, siblings: nodes });
      nodes = [];
    } else if (token.nesting === 0) {
      const linked = parents.some(parent => parent.token.tag === 'a');
      nodes.push(leaf(token, key, growing, linked));
    } else {
      const parent = parents.pop();
      if (parent) {
        parent.siblings.push(container(parent.token, parent.siblings.length, nodes));
        nodes = parent.siblings;
      }
    }
  });
  return nodes;
}

function container(token: Token, position: number, children: ReactNode[]): ReactNode {
  const key = `${token.tag}${position}`;
  if (token.hidden) {
    return <React.Fragment key={key}>{children}</React.Fragment>;
  }
  switch (token.tag) {
    case 'a':
      return (
        <Link key={key} href={token.attrGet('href') ?? ''}>
          {children}
        </Link>
      );
    case 'ol':
      return (
        <ol key={key} start={Number(token.attrGet('start') ?? 1)}>
          {children}
        </ol>
      );
    case 'table':
      return (
        <div key={key} className="jp-Agents-table" tabIndex={0}>
          <table>{children}</table>
        </div>
      );
    case 'th':
    case 'td': {
      const textAlign = token.attrGet('style')?.split(':')[1] as CSSProperties['textAlign'];
      return createElement(token.tag, { key, style: { textAlign } }, children);
    }
    default:
      return createElement(token.tag, { key }, children);
  }
}

function leaf(token: Token, key: number, growing: boolean, linked: boolean): ReactNode {
  const { content } = token;
  switch (token.type) {
    case 'inline':
      return <React.Fragment key={key}>{draw(token.children ?? [], growing)}</React.Fragment>;
    case 'softbreak':
    case 'hardbreak':
      return <br key={key} />;
    case 'hr':
      return <hr key={key} />;
    case 'code_inline':
      return linked ? <code key={key}>{content}</code> : <InlineCode key={key} text={content} />;
    case 'fence':
    case 'code_block': {
      const [language = ''] = token.info.trim().split(/\s/);
      const code = content.replace(/\n$/, '');
      return language === 'math' ? (
        <Formula key={key} tex={code} display wait={growing} />
      ) : (
        <CodeBlock key={key} code={code} language={language} wait={growing}>
          {!growing && <InsertCell code={code} language={language} />}
        </CodeBlock>
      );
    }
    case 'math_inline':
      return <Formula key={key} tex={content} />;
    case 'math_block':
      return <Formula key={key} tex={content} display wait={growing} />;
    case 'image':
      return <Image key={key} source={token.attrGet('src') ?? ''} alt={content} />;
    default:
      return content;
  }
}
