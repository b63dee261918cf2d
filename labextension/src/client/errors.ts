/** Reads the errors that calls throw. */
import { ServerConnection } from '@jupyterlab/services';

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Whether an error is the server's refusal with this HTTP status. */
export function refusedWith(error: unknown, status: number): boolean {
  return error instanceof ServerConnection.ResponseError && error.response.status === status;
}

/** For `catch`: turns a refusal with this HTTP status into null, and throws any other error. */
export function nullOn(status: number): (error: unknown) => null {
  return error => {
    if (!refusedWith(error, status)) {
      throw error;
    }
    return null;
  };
}
