/** An author's name and date for the margin. An agent's is a link to its turn. */
import type { Author, Span } from '../client/types';
import { CommandIDs } from '../common/commands';
import { dayLabel, momentLabel } from '../common/measures';
import { attempt } from '../common/report';
import type { Services } from '../common/services';
import { authorLabel, doubtOf } from '../history/words';
import { trans } from '../translation';

export function reviewTurn({ session, turn }: Author, { commands }: Services, path?: string) {
  const opening = commands.execute(CommandIDs.review, { session, turn, path });
  return attempt(trans.__('Could not open the turn'), opening);
}

export function createLabel(span: Span, path: string, services: Services): HTMLElement {
  const { author, time } = span;
  const session = services.client.sessions.get().get(author.session ?? '');
  const label = document.createElement(author.turn ? 'button' : 'span');
  const name = authorLabel(author);
  // Of an unknown author's lines, history knows only when it first saw them.
  const known = author.kind !== 'unknown';
  label.className = 'jp-Agents-whoLabel';
  // The style sheet shows these, so that they are no part of the text that is copied or found.
  Object.assign(label.dataset, { author: author.kind, name, day: known ? dayLabel(time) : '' });
  label.dataset.turn = author.turn ?? '';
  label.title = [
    known
      ? `${name}, ${momentLabel(time)}`
      : trans.__('%1, first seen %2', name, momentLabel(time)),
    author.kind === 'agent' && author.name && trans.__('Prompted by %1', author.name),
    session?.title,
    doubtOf(author)?.reason,
    author.turn && trans.__('Click to review this turn.')
  ]
    .filter(Boolean)
    .join('\n');
  if (author.turn) {
    label.ariaLabel = trans.__('Written by %1. Review this turn', name);
    label.onmousedown = event => {
      event.preventDefault(); // The cursor stays where it is.
      event.stopPropagation();
    };
    label.onclick = () => void reviewTurn(author, services, path);
  } else {
    label.setAttribute('role', 'note');
    label.ariaLabel = trans.__('Written by %1', name);
  }
  return label;
}
