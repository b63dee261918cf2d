/** What the site's policy allows this person, kept current. Null until the server has said. */
import { JSONExt } from '@lumino/coreutils';

import type { Api } from './api';
import type { Policy } from './types';
import { Value } from './value';

export class SitePolicy extends Value<Policy | null> {
  private asked = 0;

  /** @param rulesChanged Called when more has changed than today's use. */
  constructor(
    private readonly api: Api,
    private readonly rulesChanged: () => void
  ) {
    super(null);
  }

  /** On a failure the last known policy stays. The server enforces the real one either way. */
  async refresh(): Promise<void> {
    const mine = ++this.asked;
    try {
      const policy = await this.api.get('/policy');
      const known = this.get();
      if (mine === this.asked && !JSONExt.deepEqual(policy, known)) {
        this.set(policy);
        if (known && !JSONExt.deepEqual({ ...policy, today: known.today }, known)) {
          this.rulesChanged();
        }
      }
    } catch (error) {
      console.warn('jupyter-agents: could not read the policy:', error);
    }
  }
}
