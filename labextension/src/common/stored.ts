/** What this browser keeps, as JSON. Storage may be switched off or full, or hold anything. */

/** Within a format a value may only gain optional fields. The next format must still read this one. */
const FORMAT = 1;

export class Stored<T> {
  private readonly key: string;

  /** @param area `sessionStorage` lasts only as long as the browser's tab. */
  constructor(
    name: string,
    private readonly isValid: (value: unknown) => value is T,
    private readonly area: 'localStorage' | 'sessionStorage' = 'localStorage'
  ) {
    this.key = `jupyter-agents:${FORMAT}:${name}`;
  }

  /** Null when the value is missing, damaged or out of reach. */
  get(): T | null {
    try {
      const value: unknown = JSON.parse(globalThis[this.area].getItem(this.key) ?? 'null');
      return this.isValid(value) ? value : null;
    } catch {
      return null;
    }
  }

  /** Null removes the value. If storage refuses, only the caller's own copy remains. */
  set(value: T | null): void {
    try {
      if (value === null) {
        globalThis[this.area].removeItem(this.key);
      } else {
        globalThis[this.area].setItem(this.key, JSON.stringify(value));
      }
    } catch {
      // Switched off or full.
    }
  }

  /** Call `listener` whenever another of this browser's tabs has set the value. */
  onChangeElsewhere(listener: (value: T | null) => void): void {
    window.addEventListener('storage', ({ key }) => key === this.key && listener(this.get()));
  }
}

export function isText(value: unknown): value is string {
  return typeof value === 'string';
}

/** Whether the value is an object with text in each of these fields. */
export function hasText(value: unknown, ...fields: string[]): value is Record<string, unknown> {
  return fields.every(field => isText((value as Record<string, unknown> | null)?.[field]));
}
