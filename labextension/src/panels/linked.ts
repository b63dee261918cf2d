/** What the page's address pointed at when it was opened. */
export const SESSION = 'agent-session';
export const REQUEST = 'agent-request';

// Read as the module loads, because JupyterLab rewrites the address while it starts.
const query = new URLSearchParams(window.location.search);

export const linked = { session: query.get(SESSION), request: query.get(REQUEST) };

/** Whether the window has room for only one thing at a time. */
export function isPhone(): boolean {
  return window.innerWidth < 700;
}
