// Helpers for building the page. Content only ever becomes a text node or an
// attribute's value; nothing here or elsewhere parses HTML.

let data = JSON.parse(document.getElementById('data').textContent);
const $ = id => document.getElementById(id);

// visible spells out the characters that would hide or reorder their neighbours.
const visible = s => s.replace(/\r\n/g, '\n').replace(/\x1b\[[\d;]*[mK]/g, '').replace(
  /[\0-\x08\x0b-\x1f\x7f-\x9f\u200b\u2028\u2029\u2060\ufeff\p{Bidi_Control}]/gu,
  c => '\\u' + c.charCodeAt(0).toString(16).padStart(4, '0'));
const pathText = path => /[\n\t"\\]/.test(path) ? JSON.stringify(path) : path;

// fill appends children, which may be nested lists; falsy ones are left out.
function fill(node, children) {
  for (const child of children.flat(Infinity)) {
    if (child) node.append(child instanceof Node ? child : visible(String(child)));
  }
  return node;
}

// el('td.code.add', …) makes an element with classes and children.
function el(spec, ...children) {
  const [tag, ...classes] = spec.split('.');
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(' ');
  return fill(node, children);
}

function set(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

const svg = (tag, attributes, ...children) =>
  fill(set(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes), children);

const number = n => n.toLocaleString('en');
const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? '' : 's'}`;
const shortID = id => id.slice(0, 7);

function duration(ms) {
  if (ms < 1000) return `${Math.floor(ms)}ms`;
  const s = Math.floor(ms / 1000), two = n => String(Math.floor(n)).padStart(2, '0');
  if (s < 10) return `${(Math.floor(ms / 100) / 10).toFixed(1)}s`;
  if (s < 60) return `${s}s`;
  return s < 3600 ? `${Math.floor(s / 60)}m${two(s % 60)}s` : `${Math.floor(s / 3600)}h${two(s % 3600 / 60)}m`;
}

const tones = new Map([
  ...['passed', 'landed', 'proposed', 'accept', 'added', 'approved', 'picked'].map(word => [word, 'good']),
  ...['failed', 'aborted', 'block', 'deleted', 'dropped out'].map(word => [word, 'bad']),
  ...['blocked', 'waiting', 'revise', 'type_changed'].map(word => [word, 'warn']),
  ...['running', 'renamed'].map(word => [word, 'busy']),
]);
const tone = word => tones.get(word) ?? 'faint';
const badge = (word, detail) => el(`span.badge.${tone(word)}`, word, detail && ` · ${detail}`);

const counts = ({added, deleted}) => el('span.counts',
  added > 0 && el('span.good', '+' + number(added)), deleted > 0 && el('span.bad', '−' + number(deleted)));

const address = (name, file) => '#/' + encodeURIComponent(name) + (file === undefined ? '' : `/${file + 1}`);
let changeNamed; // see useData
const changeLink = name => changeNamed.has(name) ? set(el('a', name), {href: address(name)}) : el('span', name);

// additions is what a served page adds to one that can only be read.
const additions = {
  notes: () => [], // to set under the lines of a change's file
  fileButtons: () => [],
  candidateButtons: () => [],
  shown() {}, // called after a page was drawn
};

// facts lays out labelled entries, and leaves out the empty ones.
const facts = entries => el('dl', Object.entries(entries).map(([label, value]) => {
  const content = el('dd', value);
  return content.hasChildNodes() && [el('dt', label), content];
}));

const prose = text => text && el('p.prose', text);
const codes = list => list?.map(item => el('code', item));
const steps = list => list && el('div.steps', list.map(step => [el('code', step.command), el('span.faint', step.why)]));

const checks = list => list?.map(check => {
  const passed = check.exit_code === 0 && !check.timed_out;
  return [
    el('p.item', el(passed ? 'span.good' : 'span.bad', passed ? '✓' : '✗'), el('code', check.command),
      !passed && el('span.bad', check.timed_out ? 'timed out' : `exit ${check.exit_code}`),
      el('span.faint', duration(check.duration_ns / 1e6), ' on tree ', shortID(check.tree))),
    check.output && el('pre', check.output.trimEnd()),
  ];
});

// remembered keeps a preference or a mark, where the browser allows it.
const remembered = {
  get(key) {
    try { return localStorage.getItem('orch:' + key); } catch { return null; }
  },
  set(key, value) {
    try {
      if (value) localStorage.setItem('orch:' + key, value);
      else localStorage.removeItem('orch:' + key);
    } catch { /* It lasts as long as the page, then. */ }
  },
};
