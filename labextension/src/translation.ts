/** The extension's translations. A page keeps one language, so every module shares this bundle. */
import { type ITranslator, nullTranslator } from '@jupyterlab/translation';

const DOMAIN = 'jupyter_agents';

/** English until the client's plugin has started, so read it inside functions only. */
export let trans = nullTranslator.load(DOMAIN);

export function translateWith(translator: ITranslator | null): void {
  trans = (translator ?? nullTranslator).load(DOMAIN);
}
