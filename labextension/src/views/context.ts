/** What every part of a view needs. A view is a tab or sidebar that is not a session. */
import type { IRenderMimeRegistry } from '@jupyterlab/rendermime';

import type { Value } from '../client/value';
import { requiredContext } from '../common/hooks';
import type { Services } from '../common/services';
import type { Renderers } from '../markdown/context';

export interface ViewServices extends Services, Renderers {
  rendermime: IRenderMimeRegistry;
}

export interface View extends ViewServices {
  visible: Value<boolean>;
}

export const [ViewContext, useView] = requiredContext<View>('ViewContext');
