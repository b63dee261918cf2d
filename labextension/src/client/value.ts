/** A value that announces its changes, to Lumino slots and to React alike. */
import { Signal } from '@lumino/signaling';

export class Value<T> {
  readonly changed = new Signal<this, T>(this);

  constructor(private current: T) {}

  readonly get = (): T => this.current;

  set(value: T): void {
    if (value !== this.current) {
      this.current = value;
      this.changed.emit(value);
    }
  }

  /** Call `listener` after each change, until the returned function is called. */
  readonly subscribe = (listener: () => void): (() => void) => {
    this.changed.connect(listener);
    return () => this.changed.disconnect(listener);
  };
}
