// Comments that are being written. The server keeps each as it is typed.
//
// A draft is a comment with its `worker`, and with `blob`, the version of the file that its lines are of.

const drafts = new Map((data.drafts ?? []).map(draft => [draft.id, draft]));
const isWritten = draft => draft.text.trim() !== '';
const draftsOf = worker => [...drafts.values()].filter(draft => isWritten(draft) && (!worker || draft.worker === worker));

// unsaved holds the ids of the drafts that the server has yet to get, or to delete.
const unsaved = new Set();
let saving = null;

function save(draft) {
  unsaved.add(draft.id);
  saving ??= saveAll();
  showBar();
}

// saveAll sends one request at a time, so that an older text never overtakes a newer.
async function saveAll() {
  while (unsaved.size > 0) {
    const [id] = unsaved, draft = drafts.get(id);
    unsaved.delete(id);
    try {
      await (draft && isWritten(draft) ? ask('PUT', `drafts/${id}`, draft) : ask('DELETE', `drafts/${id}`));
      complain('draft', '');
    } catch (error) {
      unsaved.add(id);
      complain('draft', `A comment is not saved. ${error.message}`);
      await pause(1000);
    }
  }
  saving = null;
}

addEventListener('beforeunload', event => {
  if (saving) event.preventDefault();
});

function newDraft(fields) {
  for (const draft of drafts.values()) if (!isWritten(draft)) discard(draft);
  const draft = {id: crypto.randomUUID(), text: '', ...fields};
  drafts.set(draft.id, draft);
  return draft;
}

function discard(draft) {
  const card = cardOf.get(draft);
  (card?.closest('tr.note') ?? card)?.remove();
  drafts.delete(draft.id);
  save(draft);
}

const blobOf = (file, draft) => (draft.old_side ? file?.old : file?.new)?.id;

function fileOf(draft) {
  const change = changeNamed.get(draft.worker), named = file => file.path === draft.file;
  return change?.files.find(named) ?? change?.since?.files.find(named);
}

// isOutdated reports whether the draft's line numbers are of another version of its file than the page has.
const isOutdated = draft => draft.line > 0 && draft.blob !== blobOf(fileOf(draft), draft);

// textOfLines returns the lines of one side of a file that the page has, by their numbers.
function textOfLines(file, old) {
  const join = segments => segments.filter((_, i) => i % 2).join('');
  const lines = new Map(old ? [] : file.whole?.map((segments, i) => [i + 1, join(segments)]));
  for (const line of file.drawn?.flatMap(hunk => hunk.lines) ?? []) {
    if (old ? line.o : line.n) lines.set(old ? line.o : line.n, join(line.s));
  }
  return lines;
}

const quoteOf = (lines, first, last) => Array.from({length: last - first + 1}, (_, i) => lines.get(first + i) ?? '…').join('\n');

// followLines moves an outdated draft to the lines that it quotes, if the file has them just once.
function followLines(draft) {
  const file = fileOf(draft);
  if (!file || !isOutdated(draft) || !changeNamed.get(draft.worker).takesComments) return;
  const lines = textOfLines(file, draft.old_side), quoted = (draft.quote ?? '').split('\n');
  const found = [...lines.keys()].filter(first => quoted.every((text, i) => lines.get(first + i) === text));
  if (found.length !== 1) return;
  save(Object.assign(draft, {line: found[0], end_line: found[0] + quoted.length - 1, blob: blobOf(file, draft)}));
}

function draftText(draft, label) {
  const area = set(el('textarea'), {rows: 2, placeholder: label, 'aria-label': label});
  area.value = draft.text;
  area.oninput = () => save(Object.assign(draft, {text: area.value}));
  return area;
}

// cardOf keeps each draft's editor, so that drawing its file again loses no caret.
const cardOf = new WeakMap();

function draftCard(draft) {
  if (!cardOf.has(draft)) {
    const area = draftText(draft, `What should ${draft.worker} change?`);
    area.onkeydown = event => {
      if (event.key !== 'Escape' && !(event.key === 'Enter' && (event.ctrlKey || event.metaKey))) return;
      if (isWritten(draft)) area.blur();
      else discard(draft);
    };
    cardOf.set(draft, el('div.comment.draft', el('div'), area));
  }
  const card = cardOf.get(draft), outdated = isOutdated(draft), lines = linesText(draft);
  const about = outdated ? 'these lines have changed since' : !lines ? 'the whole file' : `${draft.old_side ? 'old ' : ''}line${lines.includes('-') ? 's' : ''} ${lines}`;
  card.firstChild.replaceWith(el('div',
    el('p.item', el('b', 'Draft'), el(outdated ? 'span.warn' : 'span.faint', about), button('.quiet', 'Delete', () => discard(draft))),
    outdated && el('pre', draft.quote)));
  return card;
}

function draftNote(draft, file) {
  const line = draft.blob === blobOf(file, draft) ? draft.end_line || draft.line : 0;
  return {id: `${draft.id} ${line}`, line, old: draft.old_side, draw: () => draftCard(draft)};
}

additions.notes = (change, file) =>
  [...drafts.values()].filter(draft => draft.worker === change.worker && draft.file === file.path).map(draft => draftNote(draft, file));

// startTyping scrolls no further than it must, which focus by itself does.
function startTyping(card) {
  card.lastChild.focus({preventScroll: true});
  card.scrollIntoView({block: 'nearest'});
}

function commentOnFile(f) {
  if (!f?.change.takesComments) return;
  f.bare = false;
  f.toggle(true);
  f.draw();
  const card = draftCard(newDraft({worker: f.change.worker, file: f.file.path}));
  f.body.prepend(card);
  startTyping(card);
}

additions.fileButtons = f => f.change.takesComments && button('.tick', 'Comment', event => {
  event.preventDefault(); // the header would fold the file
  commentOnFile(f);
});
keys.set('c', () => commentOnFile(view.current));

// A choice is the lines that the reader is marking: {f, old, from, to}. The last one is kept for a shift-click.
let choice = null, dragging = false;

const numberIn = (cell, old) => old ? lineOf.get(cell)?.o : lineOf.get(cell)?.n;
const cellOfChoice = row => row?.cells[choice.old ? 0 : choice.f.table.split ? 2 : 1];

// chosenCells are the numbers, on the choice's side, of its lines.
function chosenCells() {
  const {f, old, from, to} = choice;
  return [...f.table.node.rows].map(cellOfChoice)
    .filter(cell => numberIn(cell, old) >= Math.min(from, to) && numberIn(cell, old) <= Math.max(from, to));
}

function showChoice(cells) {
  for (const cell of document.querySelectorAll('td.chosen')) cell.classList.remove('chosen');
  for (const cell of cells) cell.classList.add('chosen');
}

function extendChoice(cell) {
  if (viewOf.get(cell?.closest('.body')) === choice.f) choice.to = numberIn(cell, choice.old) ?? choice.to;
  showChoice(chosenCells());
}

addEventListener('pointerdown', event => {
  const cell = event.target.closest('td.number'), line = lineOf.get(cell), f = viewOf.get(cell?.closest('.body'));
  // The old side of what has changed since a round is no part of the work any more.
  if (event.button !== 0 || !line || !f?.change.takesComments || !line.n && f.change.whole) return;
  event.preventDefault();
  if (!event.shiftKey || choice?.f !== f) choice = {f, old: !line.n, from: line.n ?? line.o, to: line.n ?? line.o};
  dragging = true;
  extendChoice(cell);
});

addEventListener('pointermove', event => {
  if (!dragging) return;
  const row = document.elementFromPoint(event.clientX, event.clientY)?.closest('tr');
  extendChoice(cellOfChoice(row));
});

addEventListener('pointercancel', () => {
  dragging = false;
  showChoice([]);
});

addEventListener('pointerup', () => {
  if (!dragging) return;
  dragging = false;
  const {f, old, from, to} = choice, line = Math.min(from, to), end_line = Math.max(from, to);
  const draft = newDraft({worker: f.change.worker, file: f.file.path, line, end_line, old_side: old});
  Object.assign(draft, {blob: blobOf(f.file, draft), quote: quoteOf(textOfLines(f.file, old), line, end_line)});
  chosenCells().at(-1).parentNode.after(f.table.noteRow(draftNote(draft, f.file)));
  startTyping(cardOf.get(draft));
  cardOf.get(draft).lastChild.addEventListener('blur', () => dragging || showChoice([]), {once: true});
});
