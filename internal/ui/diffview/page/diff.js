// One file's lines, side by side or unified. A line is {o, n, s}: its old and
// new numbers, and its segments as alternating class and text.

function codeCell(line, side) {
  const cell = el(`td.code.${side}.${lineClass(line)}`);
  for (let i = 0; i < (line?.s.length ?? 0); i += 2) {
    if (line.s[i]) cell.appendChild(el('span', line.s[i + 1])).className = line.s[i];
    else cell.append(line.s[i + 1]);
  }
  if (line?.e) cell.classList.add('unended');
  return cell;
}

const lineClass = line => !line ? 'none' : !line.o ? 'add' : !line.n ? 'del' : 'same';

// lineOf gives the line of a number's cell.
const lineOf = new WeakMap();

function numberCell(line, n) {
  const cell = set(el(`td.number.${lineClass(line)}`), {'data-n': n ?? ''});
  lineOf.set(cell, line);
  return cell;
}

// pairs lines up old and new lines. Partners share a row, and so do the
// unrelated lines between them.
function pairs(lines) {
  const rows = [];
  let gone = [], come = [];
  const flush = () => {
    for (let i = 0; i < Math.max(gone.length, come.length); i++) rows.push([gone[i], come[i]]);
    gone = [], come = [];
  };
  for (let i = 0; i < lines.length;) {
    if (lines[i].o && lines[i].n) {
      rows.push([lines[i], lines[i++]]);
      continue;
    }
    let next = i;
    while (next < lines.length && !lines[next].n) next++;
    for (const firstAdded = next; i < firstAdded; i++) {
      if (!lines[i].p) {
        gone.push(lines[i]);
        continue;
      }
      come = lines.slice(next, lines[i].p);
      flush();
      rows.push([lines[i], lines[lines[i].p]]);
      next = lines[i].p + 1;
    }
    while (next < lines.length && !lines[next].o) come.push(lines[next++]);
    flush();
    i = next;
  }
  return rows;
}

// DiffTable draws a file's hunks, with each note under its line. A note is {id, line, old, draw}:
// `old` says that the line is one of the old file, and draw is told whether it stands under it.
class DiffTable {
  constructor(file, notes, split) {
    this.file = file;
    this.unplaced = new Set(notes);
    // The old file's lines are counted downwards from 0.
    this.notesAt = Map.groupBy(notes.filter(note => note.line), note => note.old ? -note.line : note.line);
    // A file that has one side needs no second column.
    this.split = split && file.status !== 'added' && file.status !== 'deleted';
    const columns = this.split ? ['col.number', 'col', 'col.number', 'col'] : ['col.number', 'col.number', 'col'];
    this.node = el('table.diff', el('colgroup', columns.map(spec => el(spec))), el('tbody', this.hunkRows()));
    this.node.onmousedown = event => {
      this.node.dataset.selecting = this.split ? (event.target.closest('.old') ? 'old' : 'new') : '';
    };
  }

  hunkRows() {
    const rows = [];
    let next = 1, shift = 0;
    for (const {section, lines} of this.file.drawn) {
      const first = lines.find(line => line.n)?.n ?? next;
      rows.push(this.gap(next, first, shift, section), this.rows(lines));
      next = (lines.findLast(line => line.n)?.n ?? 0) + 1;
      shift = (lines.findLast(line => line.o)?.o ?? 0) + 1 - next;
    }
    return [rows, this.gap(next, (this.file.whole?.length ?? 0) + 1, shift)];
  }

  // gap stands for the unchanged lines from…to-1, which are `shift` further on
  // in the old file. The lines around a note are opened at once.
  gap(from, to, shift, section) {
    if (from >= to) return [];
    const {whole} = this.file;
    const open = (a, b) => this.rows(whole.slice(a - 1, b - 1).map((s, i) => ({o: a + i + shift, n: a + i, s})));
    const noted = Math.min(...[...this.notesAt.keys()].map(line => line < 0 ? -line - shift : line).filter(line => line >= from && line < to));
    if (whole && noted < to) {
      const a = Math.max(from, noted - 2), b = Math.min(to, noted + 3);
      return [this.gap(from, a, shift), open(a, b), this.gap(b, to, shift, section)];
    }
    const label = el(whole ? 'button' : 'span', `⋯ ${count(to - from, 'unchanged line')}`);
    const row = el('tr.gap', set(el('td', label, section), {colspan: this.split ? 4 : 3}));
    if (whole) label.onclick = () => row.replaceWith(fill(new DocumentFragment(), open(from, to)));
    return [row];
  }

  rows(lines) {
    if (!this.split) {
      return lines.map(line => [
        el('tr', numberCell(line, line.o), numberCell(line, line.n), codeCell(line, 'new')), this.notes(line, line)]);
    }
    return pairs(lines).map(([old, now]) => [
      el('tr', numberCell(old, old?.o), codeCell(old, 'old'), numberCell(now, now?.n), codeCell(now, 'new')), this.notes(old, now)]);
  }

  notes(old, now) {
    return [...this.notesAt.get(-old?.o) ?? [], ...this.notesAt.get(now?.n) ?? []].map(note => {
      this.unplaced.delete(note);
      return this.noteRow(note);
    });
  }

  noteRow(note) {
    const cell = (colspan, content) => set(el('td', content), {colspan});
    if (!this.split) return el('tr.note', cell(3, note.draw(true)));
    return el('tr.note', cell(2, note.old && note.draw(true)), cell(2, !note.old && note.draw(true)));
  }
}
