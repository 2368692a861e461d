'use strict';

const STALE_MILLIS = 4000;
const byId = id => document.getElementById(id);
const view = () => new URLSearchParams(location.search);

// Names and messages are other people's text, so everything goes in as text nodes.
function element(tag, attributes, ...children) {
  const node = ['svg', 'polyline'].includes(tag) ? document.createElementNS('http://www.w3.org/2000/svg', tag) : document.createElement(tag);
  Object.entries(attributes).forEach(([name, value]) => node.setAttribute(name, value));
  node.append(...children.flat(3).filter(child => child !== '' && child != null && child !== false));
  return node;
}

const keyed = (tag, key, ...children) => element(tag, {'data-key': key}, ...children);
const span = (level, text) => element('span', {class: level}, text);
const note = text => element('p', {class: 'soft', 'data-key': 'note'}, text);
const section = (title, ...children) => keyed('section', title, element('h2', {}, title), ...children);
const count = (number, noun) => `${number} ${noun}${number === 1 ? '' : 's'}`;
const millis = value => value >= 1000 ? `${(value / 1000).toFixed(1)} s` : `${value.toFixed(value < 10 ? 1 : 0)} ms`;
const clock = time => new Date(time).toLocaleTimeString();
const link = (parameters, text) => element('a', {href: `?${new URLSearchParams(parameters)}`}, text);
const storyLink = item => link({kind: item.controller, name: item.object}, item.object);
const outcome = run => span(run.error ? 'bad' : run.waitsFor ? 'warn' : 'good',
    run.error || run.waitsFor && `waits: ${run.waitsFor}` || run.outcome.toLowerCase().replace('_', ' '));
const cause = trouble => [span(trouble.stack ? 'bad' : 'warn', trouble.cause), stack(trouble)];
const lines = (key, texts) => texts.map((text, i) => keyed('p', `${key} ${i}`, text));
const stack = failure => failure.stack && element('details', {}, element('summary', {}, 'Stack'), element('pre', {}, failure.stack));

// Each row is a key and then its cells.
function table(headings, rows) {
  return rows.length > 0 && keyed('table', 'table',
      element('thead', {}, element('tr', {}, headings.map(heading => element('th', {}, heading)))),
      element('tbody', {}, rows.map(([key, ...cells]) => keyed('tr', key,
          cells.map((cell, i) => element('td', {'data-label': headings[i]}, element('div', {}, cell)))))));
}

function plot(values, label) {
  const top = Math.max(1, ...values);
  const points = values.map((value, i) => `${120 - values.length + i},${23 - 22 * value / top}`).join(' ');
  return [element('svg', {width: 120, height: 24, 'aria-hidden': true}, element('polyline', {points})), label];
}

function controllerRow(c) {
  const last = c.samples.at(-1) ?? {depth: 0, running: 0};
  const sum = name => c.samples.reduce((total, sample) => total + sample[name], 0);
  const longest = c.samples.map(sample => sample.longestNanos / 1e6);
  const depths = c.samples.map(sample => sample.depth);
  return [c.name, c.name, `${last.running} of ${c.workers}`, plot(depths, `${last.depth} now, ${Math.max(0, ...depths)} at most`),
    plot(longest, sum('reconciles') ? `mean ${millis(sum('tookNanos') / sum('reconciles') / 1e6)}, longest ${millis(Math.max(...longest))}` : 'none ended'),
    sum('reconciles'), span(c.level, c.state)];
}

function memberRow(m) {
  const more = m.waitingCount - m.waiting.length;
  return [m.name, m.name, m.watched ? m.objects : 'none is watched', m.waitingCount ? m.waiting.join(', ') + (more > 0 ? `, and ${more} more` : '') : 'nobody',
    m.problem ? span('bad', `unavailable for ${m.lasting}: ${m.problem}`) : span('good', m.watched ? 'watching' : 'only written to; no request has failed')];
}

function overview(status) {
  return [
    section('Findings', status.findings.length === 0 && note('None.'), status.findings.map(f =>
      element('article', {class: f.severity, 'data-key': `${f.code} ${f.subject}`}, element('strong', {}, `${f.code}: ${f.subject}`),
          element('pre', {}, f.evidence), element('div', {class: 'soft'}, f.remedy)))),
    section('Controllers', table(['Name', 'Busy workers', 'Queue depth, 2 min', 'Reconcile time, 2 min', 'Reconciles, 2 min', 'State'],
        status.controllers.map(controllerRow)) || note('None.')),
    status.members.length > 0 && section('Member clusters', table(['Name', 'Objects', 'Waiting for it', 'State'], status.members.map(memberRow))),
    section('Informers', table(['Name', 'Objects', 'Stored', 'Last contact', 'Gaps', 'Backlog', 'State'], status.informers.map(i =>
      [i.name, i.name, i.objects, `${(i.bytes / 1024).toFixed(1)} KiB`, `${i.contact} s ago`, i.gaps, i.backlog,
        i.ready && i.problem ? span('idle', 'optional, absent') : span(i.ready ? 'good' : 'bad', i.problem ?? 'watching')])) || note('None.')),
  ];
}

// A list that grows at the top stands still while the reader points at it or has selected a part.
const held = new Map();
let paused = '';

function steady(name, runs) {
  const list = document.querySelector(`[data-key="${CSS.escape(`runs ${name}`)}"]`);
  const reading = list && (list.matches(':hover') && !touched || !getSelection().isCollapsed && getSelection().containsNode(list, true));
  if (!reading || !held.get(name)?.length) held.set(name, runs);
  const newer = runs.filter(run => !held.get(name).some(old => old.id === run.id)).length;
  if (newer > 0) paused = `List paused while you read: ${newer === runs.length ? 'at least ' : ''}${newer} newer`;
  return held.get(name);
}

function objects(status) {
  const text = view().get('object') ?? '';
  const {total, found, page, pages} = status.failing;
  const runs = steady(`recent ${text}`, status.reconciles);
  return [
    status.doubt && element('p', {class: 'warn', 'data-key': 'doubt'}, status.doubt),
    status.named.map(item => keyed('p', `named ${item.controller} ${item.object}`, item.elsewhere || ['Its story: ', storyLink(item), ` (${item.controller})`])),
    section('Objects that are not done',
        note(found === 0 ? (total ? `None of the ${total} matches.` : status.elsewhere.length ? 'None in this replica.' : 'None.')
          : `${count(found, 'object')}${found < total ? ` of ${total}` : ''}, page ${page} of ${pages}.`),
        table(['Object', 'Controller', 'State', 'Next', 'Cause'], status.failing.objects.map(f =>
          [`${f.controller} ${f.object}`, storyLink(f), f.controller, f.summary, f.next, cause(f)])),
        keyed('p', 'pages', page > 1 && link({object: text, page: page - 1}, 'Previous page'), ' ', page < pages && link({object: text, page: page + 1}, 'Next page'))),
    section('Recent reconciles',
        note(runs.length === 0 ? (text ? 'No reconcile that is remembered matches.' : 'None yet.')
          : status.reconcilesKept > runs.length ? `${runs.length} of the ${status.reconcilesKept} that are remembered. Search for an object to see its own.` : 'All that are remembered.'),
        keyed('div', `runs recent ${text}`, table(['Started', 'Controller', 'Object', 'Why', 'Took', 'Accepted writes', 'Outcome'],
            runs.map(r => [r.id, clock(r.started), r.controller, storyLink(r), r.triggers.join(', '), millis(r.millis), r.writes, outcome(r)])))),
  ];
}

function story(s) {
  const runs = steady(`${s.controller} ${s.object}`, s.reconciles);
  const hidden = s.childCount - s.children.length;
  return section(`${s.kind} ${s.object}, reconciled by ${s.controller}`,
      keyed('p', 'next', `Next: ${s.next}`),
      s.trouble && element('article', {class: s.trouble.stack ? 'CRITICAL' : 'WARNING', 'data-key': 'trouble'}, `${s.trouble.summary}: `, cause(s.trouble)),
      keyed('p', 'children', `Children: ${s.children.join(', ') || 'none'}${hidden > 0 ? `, and ${hidden} more` : ''}`),
      lines('child', s.childStates),
      s.references.length > 0 && keyed('p', 'references', `Refers to: ${s.references.join(', ')}`),
      note(runs.length ? `Reconciles, newest first; the last ${s.mostKept} are kept.` : 'No reconcile is remembered.'),
      keyed('div', `runs ${s.controller} ${s.object}`, runs.map(r => keyed('article', r.id, element('strong', {}, clock(r.started), ' '), outcome(r),
          [`triggered by ${r.triggers.join(', ')}`, r.time, ...r.sent, ...r.deletions, r.skippedWrites > 0 && `applies that needed no request: ${r.skippedWrites}`]
              .filter(Boolean).map(line => element('div', {}, line)),
          r.warnings.map(warning => element('div', {class: 'warn'}, `the server warns: ${warning}`))))));
}

// Changes the page in place. Whatever is selected stays as it is, and so do open details and the focus.
function patch(parent, wanted) {
  const selection = getSelection();
  const selected = node => !selection.isCollapsed && selection.containsNode(node, true);
  const identity = (node, i) => node.dataset?.key ?? `${node.nodeName} ${i}`;
  const spare = new Map([...parent.childNodes].map((node, i) => [identity(node, i), node]));
  const pairs = wanted.map((node, i) => {
    const old = spare.get(identity(node, i));
    spare.delete(identity(node, i));
    return [old, node];
  });
  spare.forEach(node => selected(node) || node.remove());
  let cursor = parent.firstChild;
  for (const [old, node] of pairs) {
    if (old && old !== cursor && !selected(old) || !old) parent.insertBefore(old ?? node, cursor);
    else cursor = old.nextSibling;
    if (!old) continue;
    if (old.nodeType === Node.TEXT_NODE) {
      if (old.data !== node.data && !selected(old)) old.data = node.data;
      continue;
    }
    old.getAttributeNames().filter(name => name !== 'open' && !node.hasAttribute(name)).forEach(name => old.removeAttribute(name));
    node.getAttributeNames().forEach(name => old.getAttribute(name) === node.getAttribute(name) || old.setAttribute(name, node.getAttribute(name)));
    patch(old, [...node.childNodes]);
  }
}

// What is under the pointer, or else at the top of the window, keeps its place on the screen.
function keepingPlace(change) {
  const visible = node => node.getBoundingClientRect().top >= 60;
  const anchors = [...[...document.querySelectorAll('main [data-key]:hover')].reverse(), document.activeElement.closest('form'),
    ...(scrollY > 0 ? [...document.querySelectorAll('main :is(h2, p, article, tbody tr, form)')].filter(visible).slice(0, 5) : [])]
      .filter(Boolean).map(node => [node, node.getBoundingClientRect().top]);
  change();
  const [node, top] = anchors.find(([candidate]) => candidate.isConnected) ?? [];
  if (node) scrollBy(0, node.getBoundingClientRect().top - top);
}

const show = (id, ...nodes) => patch(byId(id), [...element('div', {}, ...nodes).childNodes]);

let latest = null;
let freshAt = Date.now();
let trouble = '';
// A finger that has gone leaves its place hovered.
let touched = false;

function header() {
  const stale = Date.now() - freshAt > STALE_MILLIS || trouble !== '';
  document.body.classList.toggle('stale', stale);
  let [level, text] = ['soft', 'loading'];
  if (stale) {
    text = `${latest ? `Stale since ${clock(freshAt)}` : 'No data'}: ${trouble || 'the process does not answer'}`;
  } else if (latest) {
    const {problems, findings, failing: {states}, controllers, members} = latest;
    const failing = states.failing + states.stalled;
    const blocked = [...controllers.filter(c => c.level === 'bad'), ...members.filter(m => m.problem)].length;
    const standby = controllers.length > 0 && controllers.every(c => c.level === 'idle');
    const parts = [findings.length > 0 && count(findings.length, 'finding'), failing > 0 && count(failing, 'failing object'),
      blocked > 0 && `${blocked} not working`, states.deleting > 0 && `${states.deleting} being deleted`].filter(Boolean);
    const calm = ['waiting', 'paused'].filter(state => states[state] > 0).map(state => `${states[state]} ${state}`);
    level = problems.length || blocked || failing || findings.some(f => f.severity === 'CRITICAL') ? 'bad' : parts.length ? 'warn' : standby ? 'idle' : 'good';
    text = [problems.length ? 'not ready' : standby ? 'standby' : parts.length === 0 && 'ready', ...parts, ...calm].filter(Boolean).join(', ');
  }
  show('state', span(level, text));
  show('paused', paused);
  document.title = `${text} · Watchkeeper`;
}

async function get(path) {
  const response = await fetch(path, {signal: AbortSignal.timeout(10000)}).catch(() => { throw new Error('the process does not answer'); });
  if (!response.ok) throw new Error(`the process answers ${response.status}`);
  return response.json();
}

async function refresh() {
  const address = location.search;
  const askedAt = Date.now();
  try {
    const [status, stories] = await Promise.all([get(`status.json${address}`), view().has('kind') && get(`story.json${address}`)]);
    if (address !== location.search) return;
    paused = '';
    keepingPlace(() => {
      show('overview', lines('replica', [status.election, ...stories ? [] : status.elsewhere].filter(Boolean)), stories || view().has('object') ? [] : overview(status));
      show('objects', stories ? [stories.note && note(stories.note), lines('elsewhere', stories.elsewhere), stories.stories.map(story)] : objects(status));
      byId('search').hidden = Boolean(stories);
    });
    [latest, freshAt, trouble] = [status, askedAt - status.sampledSecondsAgo * 1000, ''];
  } catch (error) {
    trouble = error.message;
  }
  header();
}

byId('object').value = view().get('object') ?? '';
byId('search').addEventListener('submit', event => event.preventDefault());
byId('object').addEventListener('input', event => {
  const text = event.target.value.trim();
  history.replaceState(null, '', text ? `?${new URLSearchParams({object: text})}` : location.pathname);
  held.clear();
  refresh();
});
document.addEventListener('pointerover', event => touched = event.pointerType === 'touch');
document.addEventListener('visibilitychange', header);
setInterval(header, 500);
(async function loop() {
  await refresh();
  setTimeout(loop, 1000);
})();
