// The candidates for one task, side by side.

// Each candidate's own page has the files past these.
const maxCompared = 50;

function candidateCard(change, group) {
  const {agent, standing, usage, duration_ns} = change.candidate;
  const tokens = (usage?.input_tokens ?? 0) + (usage?.output_tokens ?? 0);
  return el(group.picked === change.name ? 'section.card.picked' : 'section.card',
    el('div.title', changeLink(change.name), badge(standing, change.reason), additions.candidateButtons(change)),
    facts({
      'Agent': agent,
      'Size': el('p.item', el('span', count(change.files.length, 'file')), counts(change.diff)),
      'Took': [duration_ns > 0 && duration(duration_ns / 1e6), change.attempts?.length > 1 && count(change.attempts.length, 'attempt'),
        tokens > 0 && count(tokens, 'token'), usage?.cost_usd !== undefined && '$' + usage.cost_usd.toFixed(2)].filter(Boolean).join(' · '),
      'Checks': checks(change.checks),
      'Reviews': verdicts(change.verdicts, change),
      'Cause': change.status === 'failed' && cause(change),
      'Report': prose(change.unfinished ?? change.summary),
    }));
}

function comparedFile(change, path) {
  const index = change.files.findIndex(file => file.path === path), file = change.files[index];
  return el('section.file.open',
    el('header', set(el('a', change.name), {href: address(change.name, file && index)}),
      el('span.facts', file ? file.facts?.join(' · ') : 'leaves it as it is'), file && counts(file)),
    file?.drawn && !file.folded && el('div.body', new DiffTable(file, [], false).node));
}

function comparison(group) {
  const candidates = group.candidates.map(name => changeNamed.get(name)).filter(Boolean);
  const paths = [...new Set(candidates.flatMap(c => c.files.map(file => file.path)))].sort();
  return [
    el('div.title', el('h1', group.id), group.awaits_pick && badge('waiting', 'pick')),
    el('div.meta', el('span', count(candidates.length, 'candidate')), group.pick && el('span', group.pick)),
    facts({'Goal': prose(group.goal), 'Next': steps(group.next)}),
    el('div.columns', candidates.map(c => candidateCard(c, group))),
    el('h2', count(paths.length, 'file'), paths.length > maxCompared && el('small', `the first ${maxCompared}; a candidate's own page has all`)),
    paths.slice(0, maxCompared).map(path => [el('h3', pathText(path)), el('div.columns', candidates.map(c => comparedFile(c, path)))]),
  ];
}
