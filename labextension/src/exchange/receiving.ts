/** Catches the files that are dropped or pasted on an element. */
import { mayEdit } from '../client/role';

/** Returns a function that stops listening. `node` has `data-dropping` while files are over it. */
export function receiveFiles(node: HTMLElement, hint: string, got: (files: File[]) => void) {
  const stop = new AbortController();
  const options = { signal: stop.signal, capture: true };
  const carriesFiles = (event: DragEvent) =>
    mayEdit() && event.dataTransfer?.types.includes('Files');
  const over = (event: DragEvent) => {
    if (event.dataTransfer && carriesFiles(event)) {
      event.preventDefault();
      event.dataTransfer.dropEffect = 'copy';
      node.dataset.dropping = hint;
    }
  };
  const leave = ({ relatedTarget }: DragEvent) => {
    if (!(relatedTarget instanceof Node && node.contains(relatedTarget))) {
      delete node.dataset.dropping;
    }
  };
  const take = (event: Event, data: DataTransfer | null) => {
    if (mayEdit() && data?.files.length) {
      event.preventDefault();
      event.stopPropagation();
      got([...data.files]);
    }
  };
  const drop = (event: DragEvent) => {
    delete node.dataset.dropping;
    take(event, event.dataTransfer);
  };
  const paste = (event: ClipboardEvent) => {
    // Office programs put a picture of the copied text beside it, and the text is what is meant.
    const types = event.clipboardData?.types ?? [];
    if (!(types.includes('text/html') && event.clipboardData?.getData('text/plain'))) {
      take(event, event.clipboardData);
    }
  };
  node.addEventListener('dragenter', over, options);
  node.addEventListener('dragover', over, options);
  node.addEventListener('dragleave', leave, options);
  node.addEventListener('drop', drop, options);
  node.addEventListener('paste', paste, options);
  return () => stop.abort();
}
