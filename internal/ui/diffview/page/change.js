// One worker or branch: its brief, its evidence and its files.

const letter = file => set(el(`span.letter.${tone(file.status)}`, file.status[0].toUpperCase()), {title: file.status});

function splitPath(path) {
  const shown = pathText(path), cut = shown === path ? path.lastIndexOf('/') + 1 : 0;
  return [shown.slice(0, cut), shown.slice(cut)];
}

// A file's lines are drawn when they come near the window.
const viewOf = new WeakMap();
const nearWindow = new IntersectionObserver(entries => {
  for (const entry of entries) if (entry.isIntersecting) viewOf.get(entry.target).draw();
}, {rootMargin: '1500px'});

const findingNote = finding => ({
  id: JSON.stringify(finding),
  line: finding.line,
  draw: placed => el('div.finding', el('b', finding.by),
    el('span.faint', [finding.severity, !placed && finding.line && `line ${finding.line}`].filter(Boolean).join(' · ')), prose(finding.summary)),
});

// FileView is a file's section and its link in the sidebar.
class FileView {
  constructor(change, index, findings, comments) {
    const file = change.files[index], [folder, name] = splitPath(file.path);
    Object.assign(this, {change, file, index, findings, comments, folder, name, address: address(change.name, index)});
    this.noted = Boolean(file.violations) || this.notes().length > 0;
    this.key = `viewed:${file.path}:${file.old?.id}:${file.new?.id}`;
    this.bare = !file.drawn && !file.command && !this.noted;
    this.viewed = Boolean(remembered.get(this.key));
  }

  notes() { return [...this.findings.map(findingNote), ...this.comments, ...additions.notes(this.change, this.file)]; }

  // looksLike reports whether another view would be drawn as this one is.
  looksLike(other) {
    const looks = f => JSON.stringify([f.key, f.address, f.file.violations, f.file.facts, f.change.takesComments, f.notes().map(note => note.id)]);
    return looks(this) === looks(other);
  }

  // build makes the file's elements, the first time that they are needed.
  build() {
    if (this.node) return;
    const {file, findings, folder, name} = this;
    this.tick = el('button.tick', 'Viewed');
    this.fold = set(el('button.fold'), {'aria-label': 'Fold or unfold'});
    const header = el('header', this.fold, letter(file), el('span.path', el('span.faint', folder), name),
      file.violations && el('span.badge.bad', 'out of scope'),
      findings.length > 0 && el('span.badge.warn', count(findings.length, 'finding')),
      el('span.facts', file.facts?.join(' · ')), counts(file), additions.fileButtons(this), this.tick);
    header.onclick = event => {
      if (event.target === this.tick) this.mark(!this.viewed);
      else if (!event.defaultPrevented && getSelection().isCollapsed) this.toggle();
    };
    this.body = el('div.body');
    this.node = el('section.file', header, this.body);
    this.node.classList.toggle('flagged', Boolean(file.violations));
    this.node.classList.toggle('bare', this.bare);
    this.link = set(el('a', letter(file), el(file.violations ? 'span.name.bad' : 'span.name', name),
      findings.length > 0 && el('span.dot.warn'), counts(file)), {href: this.address, title: pathText(file.path)});

    this.showMark();
    this.setOpen(!this.viewed && (!file.folded || this.noted));
    viewOf.set(this.body, this);
    this.erase();
  }

  // erase leaves room for the lines until they are drawn again.
  erase() {
    this.drawn = false;
    this.body.replaceChildren();
    this.body.style.height = 20 * (this.file.drawn?.reduce((sum, hunk) => sum + hunk.lines.length + 1, 0) ?? 2) + 'px';
    nearWindow.unobserve(this.body);
    nearWindow.observe(this.body);
  }

  draw() {
    if (this.drawn) return;
    this.drawn = true;
    nearWindow.unobserve(this.body);
    const {file} = this, notes = this.notes(), table = this.table = file.drawn && new DiffTable(file, notes, view.split);
    this.body.style.height = '';
    fill(this.body, [
      file.violations && this.change.breaches.filter(v => v.path === file.path || v.path === file.old_path)
        .map(v => el('p.bad', el('code', pathText(v.path)), ' is ', v.why)),
      [...table?.unplaced ?? notes].map(note => note.draw(false)),
      file.command && el('p.step', el('span.faint', 'To see it: '), el('code', file.command)),
      table?.node,
    ]);
  }

  get open() { return this.node.classList.contains('open'); }

  setOpen(open) {
    this.node.classList.toggle('open', open && !this.bare);
    this.fold.setAttribute('aria-expanded', this.open);
  }

  toggle(open = !this.open) {
    this.setOpen(open);
    if (this.node.getBoundingClientRect().top < 0) this.node.scrollIntoView();
  }

  showMark() {
    this.tick.setAttribute('aria-pressed', this.viewed);
    this.link.classList.toggle('viewed', this.viewed);
  }

  mark(viewed) {
    remembered.set(this.key, viewed && 'yes');
    this.viewed = viewed;
    this.showMark();
    this.toggle(!viewed);
    showProgress();
  }
}

function fileViews(change) {
  const findings = (change.verdicts ?? []).flatMap(v => (v.findings ?? []).map(finding => ({...finding, by: v.reviewer})));
  const byFile = Map.groupBy(findings, finding => finding.file);
  const comments = Map.groupBy(commentNotes(change), note => note.file);
  return change.files.map((file, index) =>
    new FileView(change, index, byFile.get(file.path) ?? [], comments.get(file.path) ?? comments.get(file.old_path) ?? []));
}

// fileList is the sidebar's links, under their folders.
function fileList(files) {
  let folder = '';
  return files.map(f => {
    const heading = f.file.violations ? 'Out of scope' : f.folder || './', changed = heading !== folder;
    folder = heading;
    return [changed && set(el('div.folder', heading), {title: heading}), f.link];
  });
}

function place(change, path, line) {
  const index = change?.files.findIndex(file => file.path === path) ?? -1;
  const label = el('code', pathText(path), line && `:${line}`);
  return index < 0 ? label : set(el('a', label), {href: address(change.name, index)});
}

const verdicts = (list, change) => list?.map(v => [
  el('p.item', el('span', v.reviewer), badge(v.decision), v.confidence !== undefined && el('span.faint', `confidence ${v.confidence}`)),
  v.findings?.map(f => el('p.item', f.file && place(change, f.file, f.line), el('span.prose', f.summary))),
]);

// some shows the start of a long list, and the rest on demand.
function some(list, draw, limit = 8) {
  const rest = list?.slice(limit) ?? [];
  return [list?.slice(0, limit).map(draw), rest.length > 0 && el('details', el('summary', `${number(rest.length)} more`), rest.map(draw))];
}

// settledHunk shows a conflict that orch settled by itself, and the rung that did.
function settledHunk(hunk) {
  const line = text => el({'+': 'span.good', '-': 'span.bad'}[text[0]] ?? 'span.faint', text, '\n');
  return [
    el('p.item', changeLink(hunk.worker), el('code', pathText(hunk.path), hunk.line ? `:${hunk.line}` : ''), `by ${hunk.by}`),
    hunk.text && el('pre', hunk.text.split('\n').map(line)),
  ];
}

// cause leaves the output of a failed check, or a list of paths, to the entry that has it.
function cause(change) {
  const [first, ...rest] = (change.cause ?? '').trim().split('\n');
  const repeated = change.violations || change.checks?.some(check => check.output) || change.reason === 'review' && change.verdicts;
  return [first && el(`p.prose.${tone(change.status)}`, first), rest.length > 0 && !repeated && el('pre', rest.join('\n'))];
}

// statusWord is the status or, where there is one, a word that tells more.
const statusWord = change => change.status === 'skipped' && change.candidate?.standing || change.status;
const statusBadge = change => change.status && badge(statusWord(change), change.reason);

function brief(change) {
  const {diff} = change;
  return set(el('div',
    el('div.title', el('h1', change.worker), statusBadge(change)),
    el('div.meta', change.archetype && el('span', change.archetype), change.branch && change.branch !== change.worker && el('code', change.branch),
      change.against && el('span', 'against ', el('code', change.against)),
      diff.commit && el('code', `${shortID(diff.base)}..${shortID(diff.commit)}`)),
    facts({
      'Goal': prose(change.goal),
      'Command': change.run && el('code.prose', change.run),
      'Done when': change.done_when?.map(prose),
      'Criteria': change.acceptance_criteria?.map(prose),
      'Candidate for': change.candidate && set(el('a', change.candidate.of), {href: address(change.candidate.of)}),
      'Depends on': change.depends_on && el('p.item', change.depends_on.map(changeLink)),
      'May write': codes(change.allowed_artifacts),
      'May not': codes(change.forbidden_artifacts),
      'Commits': some(change.commits, c => el('p.item', el('code.faint', shortID(c.id)), c.subject, el('span.faint', c.author))),
      'Report': prose(change.summary),
      'Cause': cause(change),
      'Violations': some(change.breaches, v => el('p.item', place(change, v.path), el('span.bad', v.why),
        v.commit && el('span.faint', `in ${shortID(v.commit)}`))),
      'Conflicts': some(change.conflicts, c => el('p.item', place(change, c.path), c.kind, c.with && el('span', 'with ', changeLink(c.with)))),
      'Settled': some(change.settled, settledHunk),
      'Checks': checks(change.checks),
      'Reviews': verdicts(change.verdicts, change),
      'Attempts': change.attempts?.length > 1 && change.attempts.map(a =>
        el('p.item', el('span.faint', a.number), badge(a.outcome, a.reason), a.cause)),
      'Next': steps(change.next),
    }),
    commentList(change),
    !change.whole && change.unfinished && el('p.unfinished.busy', change.unfinished),
    el('h2.files', diffTabs(change) ?? (change.files.length ? count(change.files.length, 'file') : 'No file changed'),
      el('small', counts(diff)), set(el('small'), {id: 'progress'})),
  ), {id: 'brief'});
}
