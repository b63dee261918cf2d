/** Hands the browser a file to save: its contents, or the address to stream it from. */
export function download(source: Blob | string, name = ''): void {
  const link = document.createElement('a');
  link.href = source instanceof Blob ? URL.createObjectURL(source) : source;
  link.download = name.replace(/\.+(?=\.\w+$)/, ''); // A title may end in a full stop.
  link.click();
  if (source instanceof Blob) {
    URL.revokeObjectURL(link.href);
  }
}
