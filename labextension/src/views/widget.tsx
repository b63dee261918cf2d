/** The widget of a view, whose code loads when the view is first shown. */
import { ReactWidget } from '@jupyterlab/ui-components';
import React, { type ReactNode } from 'react';

import { messageOf } from '../client/errors';
import { Value } from '../client/value';
import { Connection } from '../common/Connection';
import { Callout } from '../common/controls';
import { type View, ViewContext, type ViewServices } from './context';

export class ViewWidget extends ReactWidget {
  private readonly view: View;
  private content: ReactNode = null;
  private loading = false;

  constructor(
    services: ViewServices,
    private readonly load: () => Promise<ReactNode>
  ) {
    super();
    this.addClass('jp-Agents-view');
    this.node.tabIndex = -1;
    this.view = { ...services, visible: new Value(false) };
  }

  protected override onActivateRequest(): void {
    if (!this.node.contains(document.activeElement)) {
      this.node.focus();
    }
  }

  protected override onAfterShow(): void {
    this.update();
  }

  protected override onAfterHide(): void {
    this.view.visible.set(false);
  }

  protected override render(): React.JSX.Element {
    const { client, visible } = this.view;
    visible.set(this.isVisible);
    if (this.isVisible && !this.loading) {
      this.loading = true;
      void this.load()
        .catch(error => <Callout level="error" text={messageOf(error)} />)
        .then(content => {
          this.content = content;
          this.update();
        });
    }
    return (
      <ViewContext.Provider value={this.view}>
        <Connection client={client} />
        {this.content}
      </ViewContext.Provider>
    );
  }
}
