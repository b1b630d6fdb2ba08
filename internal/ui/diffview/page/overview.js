// The run as a whole: its workers, its timeline, who depends on whom, and who
// shares paths with whom.

function workerTable() {
  const heads = ['Worker', 'Status', 'Files', 'Lines', 'Checks', 'Review', 'Notes'];
  return el('table.list', el('thead', el('tr', heads.map(head => el('th', head)))), el('tbody', data.changes.map(c => {
    const passed = c.checks?.filter(check => check.exit_code === 0 && !check.timed_out).length;
    return el('tr', [
      changeLink(c.name), statusBadge(c), c.files.length && number(c.files.length), counts(c.diff),
      c.checks && el(passed === c.checks.length ? 'span.good' : 'span.bad', `${passed}/${c.checks.length}`),
      c.verdicts?.map(v => el(`span.${tone(v.decision)}`, v.reviewer, ' ')),
      (c.cause || c.summary || c.goal || '').split('\n')[0],
    ].map(cell => el('td', cell)));
  })));
}

// A run may rest for days between two jobs; such a pause is drawn this long.
const longestPause = 2000;

// timeline draws spans, which are in the order of starting.
function timeline(spans) {
  let origin = Date.parse(spans[0].start), total = 1;
  const times = new Map(spans.map(span => {
    origin += Math.max(0, Date.parse(span.start) - origin - total - longestPause);
    total = Math.max(total, Date.parse(span.end) - origin);
    return [span, [Date.parse(span.start) - origin, Date.parse(span.end) - origin]];
  }));
  const bar = span => {
    const [start, end] = times.get(span);
    const node = el(`i.${tone(span.outcome)}${span.kind === 'review' ? '.aside' : ''}`);
    node.style.left = `${100 * start / total}%`;
    node.style.width = `${100 * (end - start) / total}%`;
    return set(node, {title: `${span.label}: ${span.outcome}, ${duration(end - start)}`});
  };
  return el('div.timeline',
    [...Map.groupBy(spans, span => span.worker || span.kind)].map(([name, own]) =>
      [own[0].worker ? changeLink(name) : el('span.faint', name), el('div.track', own.map(bar))]),
    el('span'), el('div.axis', [0, 1, 2, 3, 4].map(i => el('span', i ? duration(total * i / 4) : '0'))));
}

// graph puts each worker one column to the right of its dependencies, which
// come before it in the data.
function graph() {
  const needed = new Set(data.changes.flatMap(c => c.depends_on ?? []));
  const linked = data.changes.filter(c => c.depends_on || needed.has(c.name));
  if (!linked.length) return el('p.faint', 'No worker depends on another.');
  const width = 36 + 7.3 * linked.reduce((most, c) => Math.max(most, c.name.length), 0), height = 26;
  const at = new Map(), filled = [];
  for (const c of linked) {
    const before = (c.depends_on ?? []).map(name => at.get(name)).filter(Boolean);
    const column = before.reduce((most, p) => Math.max(most, p.column + 1), 0);
    const row = Math.max(filled[column] ?? 0, before[0]?.row ?? 0);
    filled[column] = row + 1;
    at.set(c.name, {column, row, before, x: 1 + column * (width + 44), y: 1 + row * (height + 8)});
  }
  const edge = (from, to) => {
    const x = from.x + width, bend = to.x - 22;
    return svg('path', {d: `M${x},${from.y + 13} C${bend},${from.y + 13} ${bend},${to.y + 13} ${to.x},${to.y + 13}`});
  };
  return svg('svg', {class: 'graph', width: filled.length * (width + 44) - 42, height: Math.max(...filled) * (height + 8)},
    [...at.values()].map(to => to.before.map(from => edge(from, to))),
    linked.map(c => {
      const {x, y} = at.get(c.name);
      return svg('a', {href: address(c.name)}, svg('rect', {x, y, width, height, rx: 6}),
        svg('circle', {class: tone(c.status), cx: x + 13, cy: y + 13, r: 4}), svg('text', {x: x + 24, y: y + 13}, c.name));
    }));
}

// A grid of more workers than this is no longer read; the list under it is.
const maxMatrix = 24;

function matrix(shared) {
  if (!shared?.length) return el('p.faint', 'No two workers wrote the same path.');
  const names = [...new Set(shared.flatMap(s => s.workers))];
  const cell = (a, b) => {
    if (a === b) return el('td.self');
    const both = shared.filter(s => s.workers.includes(a) && s.workers.includes(b));
    const clash = both.some(s => s.conflicts?.some(c => [a, b].includes(c.worker) && [a, b].includes(c.with)));
    if (!both.length) return el('td');
    return set(el(clash ? 'td.bad' : 'td.warn', both.length), {title: both.map(s => pathText(s.path)).join('\n')});
  };
  return [
    names.length <= maxMatrix && el('table.matrix', el('thead', el('tr', el('th'), names.map((_, i) => el('th', i + 1)))),
      el('tbody', names.map((a, i) => el('tr', el('th', changeLink(a), el('span.faint', ` ${i + 1}`)), names.map(b => cell(a, b)))))),
    some(shared, s => el('p.item', el('code', pathText(s.path)), s.workers.slice(0, maxMatrix).map(changeLink),
      s.workers.length > maxMatrix && `and ${number(s.workers.length - maxMatrix)} more`,
      s.conflicts && el('span.badge.bad', 'conflict'))),
  ];
}

function overview(run) {
  return [
    el('div.title', el('h1', run.goal?.split('\n')[0] || run.id), badge(run.status, run.barrier_status === 'degraded' && 'in part')),
    el('div.meta', el('code', run.id), el('span', 'onto ', el('code', run.target), ' from ', el('code', shortID(run.base))),
      run.usage && el('span', run.usage)),
    facts({
      'Cause': run.cause && el(run.status === 'waiting' ? 'p.prose.warn' : 'p.prose.bad', run.cause),
      'Validation': checks(run.validation) ?? el('span.faint', 'Nothing was validated.'),
      'Final review': verdicts(run.verdicts),
      'Settled conflicts': some(data.changes.flatMap(c => c.settled ?? []), settledHunk),
      'Notes': some(run.notes, prose),
      'Next': steps(run.next),
    }),
    el('h2', 'Workers'), workerTable(),
    run.timeline && [el('h2', 'Timeline', el('small', 'a bar for each attempt, a thin one for each review; pauses are left out')), timeline(run.timeline)],
    el('div.figures',
      el('section', el('h2', 'Dependencies'), graph()),
      el('section', el('h2', 'Conflict matrix', el('small', 'paths that both wrote; red where they conflicted')), matrix(run.shared_paths))),
  ];
}
