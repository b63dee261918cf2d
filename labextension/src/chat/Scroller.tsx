/** Scrolls the transcript: follows the end until the reader scrolls away, and then holds still. */
import { moveDownIcon } from '@jupyterlab/ui-components';
import React, { Component, createRef, type ReactNode, type SyntheticEvent } from 'react';

import { Button, Icon } from '../common/controls';
import { trans } from '../translation';

/** Within this many pixels of the end counts as being there. */
const AT_END = 24;
/** Earlier rows are asked for this many pixels before the reader gets to the top. */
const NEAR_TOP = 1200;

interface Props {
  /** Changes when rows come or go, other than at the end. */
  layout: string;
  onMove: () => void;
  onNearTop: () => void;
  children: ReactNode;
}

/** What is in view, each with its distance from the top of the window. */
type Landmarks = [Element, number][];

/** A class, because only a class can measure the page just before React changes it. */
export class Scroller extends Component<Props, { away: boolean }> {
  override state = { away: false };
  following = true;

  private readonly viewport = createRef<HTMLDivElement>();
  private readonly content = createRef<HTMLDivElement>();
  private readonly resizes = new ResizeObserver(() => this.settle());
  /** Whether the reader has used a key or a pointer in here since asking for the end. */
  private touched = false;
  private last = { top: 0, height: 0, view: 0 };

  get view(): HTMLElement | null {
    return this.viewport.current;
  }

  follow(): void {
    const selection = document.getSelection();
    if (this.content.current?.contains(selection?.anchorNode ?? null)) {
      selection?.removeAllRanges();
    }
    this.following = true;
    this.touched = false;
    this.settle();
  }

  find(selector: string): Element | null | undefined {
    return this.content.current?.querySelector(selector);
  }

  /** Stop following the end, and put `target` a third of the way down. */
  show(target: Element | Range): void {
    const node = this.viewport.current;
    if (node) {
      this.following = false;
      const below = target.getBoundingClientRect().top - node.getBoundingClientRect().top;
      node.scrollTop += below - node.clientHeight / 3;
    }
  }

  override componentDidMount(): void {
    [this.viewport.current, this.content.current].forEach(
      node => node && this.resizes.observe(node)
    );
    document.addEventListener('selectionchange', this.onSelect);
  }

  override componentWillUnmount(): void {
    this.resizes.disconnect();
    document.removeEventListener('selectionchange', this.onSelect);
  }

  override getSnapshotBeforeUpdate(before: Props): Landmarks | null {
    const node = this.viewport.current;
    if (before.layout === this.props.layout || !node?.clientHeight) {
      return null;
    }
    const { top, bottom } = node.getBoundingClientRect();
    const inView = (selector: string): Landmarks =>
      [...node.querySelectorAll(`:scope > * > ${selector}`)].flatMap((each): Landmarks => {
        const box = each.getBoundingClientRect();
        return box.bottom > top && box.top < bottom ? [[each, box.top]] : [];
      });
    const rows = this.following ? [] : inView(':is(.jp-Agents-row, .jp-Agents-rewound)');
    return this.following || rows.length > 0 ? rows : inView('[data-section]');
  }

  override componentDidUpdate(_props: Props, _state: unknown, marks: Landmarks | null): void {
    const node = this.viewport.current;
    if (node && marks) {
      // A row may itself have moved, when the page before it turns out to hold its start.
      const shifts = marks
        .filter(([each]) => each.isConnected)
        .map(([each, top]) => each.getBoundingClientRect().top - top)
        .sort((one, other) => one - other);
      const shift = this.following ? node.scrollHeight : (shifts[shifts.length >> 1] ?? 0);
      if (Math.abs(shift) >= 0.5) {
        node.scrollTop += shift;
      }
      this.last = { top: node.scrollTop, height: node.scrollHeight, view: node.clientHeight };
      requestAnimationFrame(() => this.settle());
    }
  }

  override render(): ReactNode {
    const { children } = this.props;
    const touch = () => (this.touched = true);
    return (
      <div className="jp-Agents-scroller">
        <div
          ref={this.viewport}
          className="jp-Agents-transcript"
          role="log"
          aria-live="off"
          aria-label={trans.__('Transcript')}
          tabIndex={0}
          onScroll={() => this.onScroll()}
          onWheel={event => this.onWheel(event.deltaY)}
          onFocus={touch}
          onKeyDownCapture={touch}
          onPointerDownCapture={touch}
          onClickCapture={event => this.onClick(event)}
        >
          <div ref={this.content}>{children}</div>
        </div>
        {this.state.away && (
          <Button onClick={() => this.follow()}>
            <Icon icon={moveDownIcon} />
            {trans.__('Jump to latest')}
          </Button>
        )}
      </div>
    );
  }

  private readonly onSelect = (): void => {
    if (this.viewport.current?.contains(document.getSelection()?.anchorNode ?? null)) {
      this.props.onMove();
    }
  };

  private onWheel(delta: number): void {
    if (delta < 0 && this.last.top > 0) {
      this.following = false;
    }
  }

  /** What someone opens stays where they clicked, and grows downwards. */
  private onClick({ target }: SyntheticEvent): void {
    if (target instanceof Element && target.closest('[aria-expanded=false]')) {
      this.following = false;
    }
  }

  private onScroll(): void {
    const node = this.viewport.current;
    if (!node?.clientHeight) {
      return;
    }
    const { top, height, view } = this.last;
    const gap = node.scrollHeight - node.scrollTop - node.clientHeight;
    // When content shrinks, the browser scrolls up by as much. Any more than that is the reader.
    const shrunk = Math.max(height - view - (node.scrollHeight - node.clientHeight), 0);
    // But the content may have shrunk and grown again within one frame, as when a prompt is sent.
    const resized = node.scrollHeight !== height || node.clientHeight !== view;
    const browsers = resized && !this.touched ? Math.max(shrunk, view) : shrunk;
    if (top - node.scrollTop > browsers + 1 && gap > AT_END) {
      this.following = false;
    } else if (node.scrollTop > top && gap <= AT_END) {
      this.following = true;
    }
    this.report(node);
  }

  private settle(): void {
    const node = this.viewport.current;
    if (!node?.clientHeight) {
      return; // The tab is hidden.
    }
    const selection = document.getSelection();
    if (selection && !selection.isCollapsed && node.contains(selection.anchorNode)) {
      this.following = false;
    } else if (node.scrollHeight - node.scrollTop - node.clientHeight <= 1) {
      this.following = true;
    }
    if (this.following) {
      node.scrollTop = node.scrollHeight;
    }
    this.report(node);
  }

  private report(node: HTMLElement): void {
    const { scrollTop: top, scrollHeight: height, clientHeight: view } = node;
    this.last = { top, height, view };
    // The browser's anchoring keeps a reader's place, but would pull against following the end.
    node.style.overflowAnchor = this.following ? 'none' : 'auto';
    const away = !this.following && height - top - view > AT_END;
    if (away !== this.state.away) {
      this.setState({ away });
    }
    this.props.onMove();
    if (top < NEAR_TOP) {
      this.props.onNearTop();
    }
  }
}
