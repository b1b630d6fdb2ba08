// The bar at the foot of the page, and what its buttons send. Each verdict names the tree on show.

const bar = set(el('footer'), {id: 'bar'}), dialog = set(el('dialog'), {id: 'send'});
document.body.append(bar, dialog);
for (const node of document.querySelectorAll('.served')) node.hidden = false;

// complaints holds what has gone wrong, by its source.
const complaints = new Map();

function complain(source, message) {
  if ((complaints.get(source) ?? '') === message) return;
  if (message) complaints.set(source, message);
  else complaints.delete(source);
  showBar();
}

const sendVerdict = (verdict, change, text) => ask('POST', 'verdict', {verdict, worker: change.worker, tree: change.tree, job: change.job, text});

// verdictButton gives a verdict that needs no words.
const verdictButton = (spec, label, verdict, change) => button(spec, label, async () => {
  try {
    const unsent = draftsOf(change.worker).length;
    if (unsent) throw new Error(`You have ${count(unsent, 'unsent comment')} for ${change.worker}: send or delete first.`);
    await sendVerdict(verdict, change);
    complain('verdict', '');
  } catch (error) {
    complain('verdict', error.message);
  }
});

additions.candidateButtons = change => change.verdicts_taken?.includes('pick') && verdictButton('.act.primary', 'Pick', 'pick', change);

// confirmWith opens the dialog, which stays open and says why if `send` fails.
function confirmWith(title, content, label, send) {
  const error = set(el('p.prose.bad'), {role: 'alert'});
  const confirm = button('.act.primary', label, async () => {
    confirm.disabled = true;
    try {
      await send();
      dialog.close();
      complain('verdict', '');
    } catch ({message}) {
      error.replaceChildren(visible(message));
    }
    confirm.disabled = false;
  });
  dialog.replaceChildren(fill(new DocumentFragment(), [el('h1', title), content, error, el('div.buttons', button('.act', 'Cancel', () => dialog.close()), confirm)]));
  dialog.showModal();
  (dialog.querySelector('textarea') ?? confirm).focus();
}

// sentBack has the tree that the reader last sent back, by worker.
const sentBack = new Map();

// sendRound sends the drafts for one worker, or for all. An outdated one keeps its quote, and loses its numbers.
async function sendRound(worker) {
  const round = draftsOf(worker);
  if (!round.length) throw new Error('Write what is to change first.');
  const comments = round.map(draft => ({...draft, ...isOutdated(draft) && {line: 0, end_line: 0}, tree: changeNamed.get(draft.worker)?.tree}));
  await ask('POST', 'round', {comments});
  for (const comment of comments) sentBack.set(comment.worker, comment.tree);
  round.forEach(discard);
  scrollTo(0, 0); // where the answers will be
}

function listedDraft(draft) {
  const node = el('div.comment',
    el('p.item', el('code', draft.file ? pathText(draft.file) : 'The whole change', draft.line > 0 && ':' + linesText(draft)),
      isOutdated(draft) && el('span.warn', 'these lines have changed since'),
      button('.quiet', 'Delete', () => {
        discard(draft);
        node.remove();
      })),
    prose(draft.text));
  return node;
}

function whatFollows(workers) {
  const busy = workers.filter(name => changeNamed.get(name)?.busy);
  return el('p.faint', busy.length > 0 && `${busy.join(', ')} is at work, and starts again from its files. `,
    data.lands ? 'This run was started to land, and lands what passes.' : ['Work starts at once. Nothing lands until you run ', el('code', 'orch land'), '.']);
}

function openRound() {
  const byWorker = Map.groupBy(draftsOf(), draft => draft.worker);
  confirmWith('Send the comments', [[...byWorker].map(([worker, own]) => [el('h2', `To ${worker}`), own.map(listedDraft)]), whatFollows([...byWorker.keys()])],
    'Send', () => sendRound());
}

function openRevise({worker}) {
  const remark = draftsOf(worker).find(draft => !draft.file) ?? newDraft({worker});
  confirmWith(`Send ${worker} back`,
    [draftsOf(worker).filter(draft => draft !== remark).map(listedDraft), draftText(remark, 'About the whole change'), whatFollows([worker])],
    'Send back', () => sendRound(worker));
}

function openReject(change) {
  const reason = set(el('textarea'), {rows: 2, placeholder: 'What is wrong?', 'aria-label': 'What is wrong?'});
  confirmWith(`Reject ${change.worker}`, [reason, el('p.faint', 'It gets no further attempt, and its work stays on its branch.')],
    'Reject', () => sendVerdict('reject', change, reason.value));
}

// news is what the bar has to say, most pressing first.
function news() {
  const change = view.change, [complaint] = complaints.values(), stale = staleOnShow();
  if (complaint) return el('span.bad', complaint);
  if (stale.length) return [el('span.warn', `${stale.join(', ')} has changed since you opened it.`), button('.act', 'Show', () => showState(false))];
  if (data.trouble || data.run.status === 'interrupted') {
    return [el('span.bad', data.trouble ?? 'The run was interrupted.'),
      button('.act', 'Go on', () => ask('POST', 'continue').catch(error => complain('verdict', error.message)))];
  }
  if (change?.busy && data.run.status === 'running') return el('span.busy', `${change.worker} is at work…`);
  if (change?.since && !change.approved && change.takesComments) {
    return el('span', `${change.worker} has worked on the comments. `, set(el('a.busy', 'See what changed'), {href: address(change.since.name)}));
  }
  const landing = data.run.next?.find(step => step.command.startsWith('orch land'));
  return [
    change?.approved && badge('approved'),
    landing ? el('span.faint', 'Ready: ', el('code', landing.command), ' lands it.') : data.lands ? el('span.faint', 'The run lands what passes.')
      : el('span.faint.hint', change?.takesComments && !change.approved ? 'Click or drag line numbers to comment.' : `The run is ${data.run.status}.`),
  ];
}

let barShows;

function showBar() {
  const change = view.change, takes = verdict => change?.verdicts_taken?.includes(verdict), unsent = draftsOf().length;
  const content = [
    set(el('div.news', news()), {role: 'status'}),
    el('div.buttons',
      takes('reject') && button('.act', 'Reject', () => openReject(change)),
      takes('revise') && button('.act', 'Revise', () => openRevise(change)),
      takes('approve') && !takes('pick') && verdictButton(unsent ? '.act' : '.act.primary', change.job ? 'Approve' : 'Let it start', 'approve', change),
      takes('pick') && verdictButton(unsent ? '.act' : '.act.primary', 'Pick', 'pick', change),
      unsent > 0 && button('.act.primary', `Send ${count(unsent, 'comment')}`, openRound)),
  ];
  // A button that is replaced under the pointer loses its click.
  const shows = JSON.stringify([content.map(node => node.textContent), change?.name, change?.tree, change?.job]);
  if (shows !== barShows) bar.replaceChildren(...content);
  barShows = shows;
}
