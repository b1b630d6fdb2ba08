// What is on show, and the keys and addresses that change it.

// A browser slows to a crawl with thousands of files laid out at once.
const batchSize = 150;

const narrow = matchMedia('(width < 1100px)');
const wantsSplit = () => (remembered.get('layout') ?? (narrow.matches ? 'unified' : 'split')) === 'split';

const view = {
  name: undefined, // of a change, or of a group of candidates; '' is the overview
  change: undefined,
  files: [],
  shown: [], // the files that pass the filter
  batch: [], // those of them that are laid out
  current: null,
  split: wantsSplit(),
};

// withFiles completes a change. Once it was worked on after comments, `since` is the same
// change with only what is new, and its `whole` leads back.
function withFiles(bare, drawing) {
  const change = {...bare, worker: bare.name, files: drawing.files}, round = bare.comment_rounds?.at(-1);
  if (round && round.comments[0].answer !== 'awaited') {
    change.since = {...change, name: change.name + '/since', whole: change, files: drawing.since ?? [], diff: round.diff};
  }
  return change;
}

const groupNamed = name => data.groups?.find(group => group.id === name);

// links are the sidebar's, by the name of a worker or a group.
let links;

// useData makes the page one of these data, whose changes have their files.
function useData(next) {
  data = next;
  changeNamed = new Map(data.changes.flatMap(c => [c, c.since]).filter(Boolean).map(c => [c.name, c]));
  const link = (spec, name, ...content) => set(el(spec, content), {href: address(name)});
  links = new Map(data.run ? [['', link('a', '', el('span.name', 'Overview'))]] : []);
  for (const c of data.changes) {
    const group = groupNamed(c.candidate?.of);
    if (group && !links.has(group.id)) links.set(group.id, link('a', group.id, el('span.name', group.id), el('span.faint', 'compare')));
    links.set(c.name, link(group ? 'a.candidate' : 'a', (isUnderReview(c) && c.since || c).name,
      el(`span.dot.${tone(c.status)}`), el('span.name', c.name), counts(c.diff)));
  }
  $('changes').replaceChildren(...links.values());
}

const isUnderReview = change => change.status !== 'landed';
const currentLink = () => links.get(view.change?.worker ?? view.name);

// drawPage draws what has no file list: the overview, or a group.
const drawPage = () => $('main').replaceChildren(fill(new DocumentFragment(), view.name ? comparison(groupNamed(view.name)) : overview(data.run)));

function show(name) {
  nearWindow.disconnect();
  currentLink()?.removeAttribute('aria-current');
  const change = changeNamed.get(name);
  Object.assign(view, {name, change, files: change ? fileViews(change) : [], current: null});
  set(currentLink(), {'aria-current': 'page'}).scrollIntoView({block: 'nearest'});
  if (change) $('main').replaceChildren(brief(change), set(el('div'), {id: 'diffs'}));
  else drawPage();
  $('filter').hidden = !view.files.length;
  clearFilter();
  scrollTo(0, 0);
  additions.shown();
}

// applyFilter lays out the batch that has the file at `path`, or else the first.
function applyFilter(path) {
  const wanted = $('filter').value.toLowerCase();
  view.shown = view.files.filter(f => f.file.path.toLowerCase().includes(wanted));
  layOut(Math.max(0, view.shown.findIndex(f => f.file.path === path)));
  showProgress();
}

// layOut shows the batch that holds the given one of the shown files.
function layOut(position) {
  const from = position - position % batchSize, to = from + batchSize;
  view.batch = view.shown.slice(from, to);
  for (const f of view.batch) f.build();
  const more = (n, which, f) => n > 0 && set(el('a.more', `${count(n, which + ' file')}…`), {href: f.address});
  const around = list => fill(new DocumentFragment(),
    [more(from, 'earlier', view.shown[from - 1]), list, more(view.shown.length - to, 'later', view.shown[to])]);
  $('diffs')?.replaceChildren(around(view.batch.map(f => f.node)));
  $('files').replaceChildren(around(fileList(view.batch)));
}

function clearFilter() {
  $('filter').value = '';
  applyFilter();
}

function showProgress() {
  const viewed = view.files.filter(f => f.viewed).length;
  $('progress')?.replaceChildren([
    view.shown.length < view.files.length && `${number(view.shown.length)} match the filter`,
    viewed && `${number(viewed)} viewed`,
  ].filter(Boolean).join(', '));
}

function setCurrent(f) {
  view.current?.node.classList.remove('current');
  view.current?.link.removeAttribute('aria-current');
  view.current = f;
  if (!f) return;
  f.node.classList.add('current');
  set(f.link, {'aria-current': 'true'});
  if (innerWidth > 860) f.link.scrollIntoView({block: 'nearest'});
}

function goTo(f) {
  if (!f) return;
  if (!view.shown.includes(f)) clearFilter();
  if (!view.batch.includes(f)) layOut(view.shown.indexOf(f));
  if (f.open) f.draw();
  setCurrent(f);
  f.node.scrollIntoView();
  view.jumpedTo = scrollY;
  history.replaceState(null, '', f.address);
}

// followScroll makes the file at the top of the window the current one.
function followScroll() {
  if (scrollY === view.jumpedTo) return;
  let low = 0, high = view.batch.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (view.batch[middle].node.getBoundingClientRect().top <= 40) low = middle + 1;
    else high = middle;
  }
  // A file near the end cannot reach the top, and stays current while it is in sight.
  const atEnd = scrollY + innerHeight >= document.documentElement.scrollHeight - 2;
  if (!(atEnd && view.batch.indexOf(view.current) >= low) && view.batch[low - 1] !== view.current) setCurrent(view.batch[low - 1]);
}

function route() {
  const [, encoded, file] = location.hash.split('/');
  const names = [...links.keys(), ...changeNamed.keys()];
  const name = names.find(known => encodeURIComponent(known) === encoded) ?? (data.changes.length === 1 ? data.changes[0].name : names[0]);
  if (name !== view.name) show(name);
  else if (!file) scrollTo(0, 0);
  goTo(view.files[file - 1]);
}

const stepFile = by => goTo(view.batch.includes(view.current) ? view.shown[view.shown.indexOf(view.current) + by] : view.batch[0]);

function stepChange(by) {
  const order = [...links.values()];
  order[order.indexOf(currentLink()) + by]?.click();
}

function showLayout() { $('layout').textContent = view.split ? 'Unified' : 'Side by side'; }

function toggleLayout() {
  remembered.set('layout', view.split ? 'unified' : 'split');
  setLayout(!view.split);
}

function setLayout(split) {
  if (split === view.split) return;
  view.split = split;
  showLayout();
  for (const f of view.files) if (f.drawn) f.erase();
  goTo(view.current);
}

function toggleTheme() {
  const root = document.documentElement.dataset;
  const now = root.theme || (matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light');
  remembered.set('theme', root.theme = now === 'dark' ? 'light' : 'dark');
}

const keys = new Map(Object.entries({
  'j': () => stepFile(1),
  'k': () => view.shown.indexOf(view.current) > 0 ? stepFile(-1) : scrollTo(0, 0),
  'n': () => stepChange(1),
  'p': () => stepChange(-1),
  'o': () => links.get('')?.click(),
  'f': () => goTo(view.shown.find(f => f.noted && f.index > (view.current?.index ?? -1)) ?? view.shown.find(f => f.noted)),
  'v': () => {
    const viewed = !view.current?.viewed;
    view.current?.mark(viewed);
    if (viewed) stepFile(1);
  },
  'x': () => view.current?.toggle(),
  '/': () => $('filter').focus(),
  's': toggleLayout,
  't': toggleTheme,
  '?': () => $('keys').open ? $('keys').close() : $('keys').showModal(),
}));

addEventListener('keydown', event => {
  if (event.target === $('filter')) {
    if (event.key === 'Enter') goTo(view.shown[0]);
    if (event.key === 'Enter' || event.key === 'Escape') event.target.blur();
    if (event.key === 'Escape') clearFilter();
  } else if (keys.has(event.key) && !event.target.closest('textarea, dialog:not(#keys)') && !event.ctrlKey && !event.metaKey && !event.altKey) {
    event.preventDefault();
    keys.get(event.key)();
  }
});
addEventListener('hashchange', route);
// A link to the address that is already shown changes no hash.
addEventListener('click', event => event.target.closest('a')?.getAttribute('href') === location.hash && route());
addEventListener('scroll', followScroll, {passive: true});
$('filter').oninput = () => applyFilter();
$('layout').onclick = toggleLayout;
narrow.onchange = () => setLayout(wantsSplit());
$('theme').onclick = toggleTheme;
$('help').onclick = keys.get('?');
$('keys').onclick = () => $('keys').close();

history.scrollRestoration = 'manual';
document.documentElement.dataset.theme = remembered.get('theme') ?? '';
showLayout();
