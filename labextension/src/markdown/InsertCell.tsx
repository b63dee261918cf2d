/** The button that puts a reply's code block into the current notebook. */
import { NotebookPanel } from '@jupyterlab/notebook';
import { addBelowIcon } from '@jupyterlab/ui-components';
import React, { useContext } from 'react';

import { IconButton } from '../common/controls';
import { useValue } from '../common/hooks';
import { ChatContext, type ChatHandle } from '../panels/context';
import { trans } from '../translation';

interface Props {
  code: string;
  language: string;
}

export function InsertCell(props: Props) {
  const chat = useContext(ChatContext);
  return chat && <InChat chat={chat} {...props} />;
}

function InChat({ chat: { pointers }, code, language }: Props & { chat: ChatHandle }) {
  const panel = useValue(pointers.document);
  if (!(panel instanceof NotebookPanel) || panel.context.model.readOnly) {
    return null;
  }
  const insert = () => {
    const notebook = panel.content;
    const at = notebook.activeCellIndex + 1;
    const cell_type = /^(md|markdown)$/i.test(language) ? 'markdown' : 'code';
    panel.context.model.sharedModel.insertCell(at, { cell_type, source: code });
    notebook.activeCellIndex = at;
    notebook.deselectAll();
    pointers.reveal(panel);
    void notebook.scrollToItem(at);
  };
  const label = trans.__('Insert as a cell in %1', panel.title.label);
  return <IconButton icon={addBelowIcon} label={label} data-second onClick={insert} />;
}
