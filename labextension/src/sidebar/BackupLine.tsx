/** The sidebar's line about the backup: how old it is, or why the last one failed. */
import { Time } from '@jupyterlab/coreutils';
import { fileUploadIcon } from '@jupyterlab/ui-components';
import React from 'react';

import { useMayEdit } from '../client/role';
import { Button, Callout, Icon, Spinner } from '../common/controls';
import { useNow, useValue } from '../common/hooks';
import { attempt } from '../common/report';
import type { Services } from '../common/services';
import { trans } from '../translation';

export function BackupLine({ client }: Pick<Services, 'client'>) {
  const backup = useValue(client.backup);
  const mayAsk = useMayEdit();
  useNow(60_000);
  if (!backup) {
    return null;
  }
  const { time, running, fault, warning } = backup;
  // Seconds would be stale for most of the minute until this is drawn again.
  const fresh = time && Date.now() - Date.parse(time) < 60_000;
  const age = fresh ? trans.__('just now') : time && Time.formatHuman(time, 'long');
  const now = () => void attempt(trans.__('Could not back up'), client.api.post('/backup'));
  if (fault) {
    const text = age
      ? trans.__('The backup failed. %1 The last one was made %2.', fault, age)
      : trans.__('The backup failed. %1', fault);
    return (
      <footer>
        <Callout level="warning" text={text}>
          <Button needs="editor" disabled={running} onClick={now}>
            {running ? trans.__('Trying…') : trans.__('Try Again')}
          </Button>
        </Callout>
      </footer>
    );
  }
  return (
    <footer>
      {warning && <Callout level="warning" text={warning} />}
      <button
        type="button"
        title={mayAsk ? trans.__('Back Up Now') : undefined}
        disabled={!mayAsk}
        onClick={now}
      >
        {running ? <Spinner /> : <Icon icon={fileUploadIcon} />}
        {running || !age ? trans.__('Backing up…') : trans.__('Backed up %1', age)}
      </button>
    </footer>
  );
}
