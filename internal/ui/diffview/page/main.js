// What is on show, and the keys and addresses that change it.

// A browser slows to a crawl with thousands of files laid out at once.
const batchSize = 150;

const view = {
  change: undefined, // null is the overview
  files: [],
  shown: [], // the files that pass the filter
  batch: [], // those of them that are laid out
  current: null,
  split: (remembered.get('layout') ?? (innerWidth < 1100 ? 'unified' : 'split')) === 'split',
};

const links = new Map([
  ...data.run ? [[null, set(el('a', el('span.name', 'Overview')), {href: '#/'})]] : [],
  ...data.changes.map(c => [c, set(el('a', el(`span.dot.${tone(c.status)}`), el('span.name', c.name), counts(c.diff)), {href: address(c.name)})]),
]);

function show(change) {
  nearWindow.disconnect();
  links.get(view.change)?.removeAttribute('aria-current');
  set(links.get(change), {'aria-current': 'page'}).scrollIntoView({block: 'nearest'});
  Object.assign(view, {change, files: change ? fileViews(change) : [], current: null});
  $('main').replaceChildren(fill(new DocumentFragment(), change ? brief(change) : overview(data.run)));
  $('filter').hidden = !view.files.length;
  clearFilter();
  scrollTo(0, 0);
}

function applyFilter() {
  const wanted = $('filter').value.toLowerCase();
  view.shown = view.files.filter(f => f.file.path.toLowerCase().includes(wanted));
  layOut(0);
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
  const [, name, file] = location.hash.split('/');
  const named = data.changes.find(c => encodeURIComponent(c.name) === name);
  const change = named ?? (data.run ? null : data.changes[0]);
  if (change !== view.change) show(change);
  else if (!file) scrollTo(0, 0);
  goTo(view.files[file - 1]);
}

const stepFile = by => goTo(view.batch.includes(view.current) ? view.shown[view.shown.indexOf(view.current) + by] : view.batch[0]);

function stepChange(by) {
  const order = [...links.keys()];
  links.get(order[order.indexOf(view.change) + by])?.click();
}

function showLayout() { $('layout').textContent = view.split ? 'Unified' : 'Side by side'; }

function toggleLayout() {
  view.split = !view.split;
  remembered.set('layout', view.split ? 'split' : 'unified');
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
  'o': () => links.get(null)?.click(),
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
  } else if (keys.has(event.key) && !event.ctrlKey && !event.metaKey && !event.altKey) {
    event.preventDefault();
    keys.get(event.key)();
  }
});
addEventListener('hashchange', route);
// A link to the address that is already shown changes no hash.
addEventListener('click', event => event.target.closest('a')?.getAttribute('href') === location.hash && route());
addEventListener('scroll', followScroll, {passive: true});
$('filter').oninput = applyFilter;
$('layout').onclick = toggleLayout;
$('theme').onclick = toggleTheme;
$('help').onclick = keys.get('?');
$('keys').onclick = () => $('keys').close();

history.scrollRestoration = 'manual';
document.documentElement.dataset.theme = remembered.get('theme') ?? '';
fill($('changes'), [...links.values()]);
showLayout();
route();
