// Following the run. The reader keeps their place, their drafts and the work that they are judging.

// latest is the server's last word. `data` differs from it only where work on show is held back.
let latest;

// withoutOwnSteps leaves out the commands to type for what the page does itself.
function withoutOwnSteps(subject) {
  const next = subject.next?.filter(step => !/^orch (review|approve|pick)\b/.test(step.command));
  return {...subject, next: next?.some(step => !step.why.startsWith('then ')) ? next : undefined};
}

function completed(state) {
  const changes = state.changes.map(bare => {
    const standing = state.workers[bare.name];
    const takesComments = standing.verdicts_taken?.includes('revise') && !bare.unfinished;
    return withFiles(withoutOwnSteps({...bare, ...standing, takesComments}), state.drawings[bare.drawing]);
  });
  return {...state, run: withoutOwnSteps(state.run), groups: state.groups?.map(withoutOwnSteps), changes};
}

// A short diff never reaches the top of the window, and so has no current file.
const isReading = () => scrollY > 0 || Boolean(view.current) || document.activeElement.matches('.draft textarea');
const namesOnShow = () => view.change ? [view.change.worker] : groupNamed(view.name)?.candidates ?? [];

// staleOnShow names the finished work on show that is held back until the reader asks for what has
// replaced it. A click meant for the one must not approve the other, nor new work take the place of lines that are being read.
const staleOnShow = () => namesOnShow().filter(name => {
  const shown = changeNamed.get(name), newest = latest.workers[name];
  if (!shown?.tree || shown.unfinished || !newest) return false;
  if (newest.tree === shown.tree) return isReading() && latest.changes.some(c => c.name === name && c.unfinished);
  const awaited = shown.busy || sentBack.get(name) === shown.tree;
  return isReading() || !awaited;
});

// showState brings the page in line with `latest`.
function showState(holdBack = true) {
  const held = new Map(holdBack ? staleOnShow().map(name => [name, changeNamed.get(name)]) : []);
  const before = view.change, next = completed(latest);
  useData({...next, changes: next.changes.map(change => held.get(change.name) ?? change)});

  const sent = new Set(data.changes.flatMap(c => c.comment_rounds ?? []).flatMap(round => round.comments).map(comment => comment.id));
  for (const draft of drafts.values()) sent.has(draft.id) ? discard(draft) : followLines(draft);
  if (view.name === undefined) return;

  // A reader who waits at the top for an answer to their comments is shown it.
  const whole = changeNamed.get(before?.worker), rounds = change => change.since ? change.comment_rounds.length : 0;
  const answered = whole && rounds(whole) > rounds(before.whole ?? before) && !isReading();
  const name = answered ? whole.since.name : changeNamed.has(view.name) ? view.name : whole?.name ?? view.name;
  if (name !== view.name) history.replaceState(null, '', address(name));
  if (name !== view.name || !links.has(name) && !changeNamed.has(name)) route();
  else keepingPlace(redraw);
  additions.shown();
}

// replaceUnlessSame leaves alone what the reader may have selected or opened.
function replaceUnlessSame(parent, nodes) {
  const fresh = fill(el('div'), nodes), drawn = fresh.textContent;
  if (drawn !== parent.drawn) parent.replaceChildren(...fresh.childNodes);
  parent.drawn = drawn;
}

function redraw() {
  view.change = changeNamed.get(view.name);
  set(currentLink(), {'aria-current': 'page'});
  if (!view.change) return drawPage();
  replaceUnlessSame($('brief'), [...brief(view.change).childNodes]);
  const old = view.files, byPath = new Map(old.map(f => [f.file.path, f])), first = view.batch[0]?.file.path, current = view.current?.file.path;
  view.files = fileViews(view.change).map(f => byPath.get(f.file.path)?.looksLike(f) ? Object.assign(byPath.get(f.file.path), {change: f.change}) : f);
  if (old.length !== view.files.length || view.files.some((f, i) => f !== old[i])) {
    $('filter').hidden = !view.files.length;
    applyFilter(first);
    // What was drawn is drawn again at once, so that its height is right and its drafts can have the focus.
    for (const f of view.batch) if (byPath.get(f.file.path)?.drawn) f.draw();
    setCurrent(view.batch.find(f => f.file.path === current));
  }
  showProgress();
}

// keepingPlace leaves the file that is being read where it is in the window, and the caret where it is.
function keepingPlace(change) {
  const focused = document.activeElement, y = scrollY;
  const read = y > 0 && view.batch.find(f => f.node.getBoundingClientRect().bottom > 0 && f.node.getBoundingClientRect().top < innerHeight / 2);
  const top = read && read.node.getBoundingClientRect().top;
  change();
  const same = read && view.batch.find(f => f.file.path === read.file.path);
  scrollTo(0, same ? scrollY + same.node.getBoundingClientRect().top - top : y);
  if (focused.isConnected && focused !== document.activeElement) focused.focus({preventScroll: true});
}

// seen has the tree of each worker that the server knows the reader to have had before them.
const seen = new Map();

function reportSeen() {
  const fresh = namesOnShow().map(name => changeNamed.get(name)).filter(c => c?.tree && !c.unfinished && seen.get(c.name) !== c.tree);
  if (document.hidden || !fresh.length) return;
  for (const {name, tree} of fresh) seen.set(name, tree);
  ask('POST', 'seen', Object.fromEntries(fresh.map(c => [c.name, c.tree]))).catch(() => seen.clear());
}

additions.shown = () => {
  showBar();
  reportSeen();
};
document.addEventListener('visibilitychange', reportSeen);
addEventListener('hashchange', () => {
  complain('verdict', '');
  if (latest.changes.some(c => c.drawing !== changeNamed.get(c.name).drawing || latest.workers[c.name].tree !== changeNamed.get(c.name).tree)) showState(); // what was held back may be off show now
});

async function follow() {
  for (;;) {
    try {
      const state = await ask('POST', 'state', {after: latest.version, has: Object.keys(latest.drawings)});
      state.drawings = Object.fromEntries(state.changes.map(({drawing}) => [drawing, latest.drawings[drawing] ?? state.drawings[drawing]]));
      complain('server', '');
      while (dragging) await pause(100);
      if (state.version !== latest.version) {
        latest = state;
        showState();
      }
    } catch (error) {
      complain('server', error.message);
      await pause(2000);
    }
    await pause(200);
  }
}

latest = data;
showState();
route();
follow();
