/** What is known of JupyterLab's theme without asking its manager. */

export function isDark(): boolean {
  return document.body.dataset.jpThemeLight === 'false';
}
