/** Hands files to the browser, to save or to show. */

/** Save a file from its contents, or from the address to stream it from. */
export function download(source: Blob | string, name = ''): void {
  const link = document.createElement('a');
  link.href = source instanceof Blob ? URL.createObjectURL(source) : source;
  link.download = name.replace(/\.+(?=\.\w+$)/, ''); // A title may end in a full stop.
  link.click();
  if (source instanceof Blob) {
    URL.revokeObjectURL(link.href);
  }
}

/** Not an object URL: that has Jupyter's origin, where an SVG opened in a tab would run scripts. */
export function dataUrl(blob: Blob): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result as string);
    reader.onerror = () => reject(reader.error ?? new Error('The image could not be read'));
    reader.readAsDataURL(blob);
  });
}
