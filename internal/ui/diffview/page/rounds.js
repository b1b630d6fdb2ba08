// The comments that a worker has been sent, and what came of each.

// What the worker says and what orch saw are kept apart: the one is no proof, and the other no judgement.
const answers = {
  awaited: ['busy', 'not worked on yet'],
  applied: ['good', 'the worker says: done'],
  declined: ['warn', 'the worker declines'],
  unanswered: ['faint', 'the worker gave no answer'],
};

function extentBadge({changed, answer, file}) {
  const words = {lines: 'these lines changed', file: 'the file changed', elsewhere: file ? 'this file did not change' : 'the work changed', nothing: 'nothing changed'};
  const unchanged = changed === 'nothing' || changed === 'elsewhere' && file;
  return changed && el(unchanged && answer !== 'declined' ? 'span.badge.bad' : 'span.badge.faint', words[changed]);
}

const linesText = ({line, end_line}) => line ? line + (end_line > line ? `-${end_line}` : '') : '';

function commentPlace(change, comment) {
  if (!comment.file) return el('span.faint', 'The whole change');
  return [place(change, comment.file, linesText(comment)), comment.old_side && el('span.faint', 'before the change')];
}

function commentCard(comment, ...lead) {
  const [colour, words] = answers[comment.answer];
  return el('div.comment',
    el('p.item', lead, comment.author && el('b', comment.author), el(`span.badge.${colour}`, words), extentBadge(comment)),
    prose(comment.text), comment.reply && el('p.prose.reply', comment.reply));
}

// commentNotes are the last round's comments, as far as their lines are in the change's diff: it is
// either the diff that they were written on, or what has changed since.
function commentNotes(change) {
  const round = change.comment_rounds?.at(-1), isSince = Boolean(change.whole);
  if (!round || !isSince && round.diff.base !== change.diff.commit) return [];
  return round.comments.map(comment => ({
    id: JSON.stringify(comment),
    file: comment.file,
    line: isSince && comment.old_side ? 0 : comment.end_line || comment.line,
    old: isSince || comment.old_side,
    draw: placed => commentCard(comment, !placed && comment.quote && el('code', comment.quote.split('\n')[0])),
  }));
}

function commentList(change) {
  if (!change.comment_rounds) return null;
  const cards = round => round.comments.map(comment => commentCard(comment, commentPlace(change, comment)));
  const earlier = change.comment_rounds.slice(0, -1).toReversed().flatMap(cards);
  return [
    el('h2', 'Comments'), some(cards(change.comment_rounds.at(-1)), card => card),
    earlier.length > 0 && el('details', el('summary', count(earlier.length, 'earlier comment')), earlier),
  ];
}

// diffTabs lead to all of a change and to what is new in it, if there are both.
function diffTabs(change) {
  const whole = change.whole ?? change;
  const tab = (to, label) => set(el('a', label, ` · ${count(to.files.length, 'file')}`), {href: address(to.name), ...to === change && {'aria-current': 'true'}});
  return whole.since && [tab(whole.since, 'Since the comments'), tab(whole, 'All changes')];
}
