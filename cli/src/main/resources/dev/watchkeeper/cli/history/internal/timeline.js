'use strict';

const MOST_HOLES = 4;
const NARROW = matchMedia('(max-width: 700px)');
const FINGER_PIXELS = 28;
const NO_MARK = {lane: '', since: '', until: '', page: '', expand: ''};

const byId = id => document.getElementById(id);
const view = () => new URLSearchParams(location.search);
const zone = () => view().get('zone') ?? Intl.DateTimeFormat().resolvedOptions().timeZone;
const count = (number, noun) => `${number} ${noun}${number === 1 ? '' : 's'}`;
let moment;

// Everything in a journal is other people's text, so it goes in as text nodes.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat(2).filter(Boolean));
  return node;
}

const note = text => element('p', {className: 'note'}, text);

// The server's sentences have their times in UTC.
const inZone = text => text.replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, time => moment(Date.parse(time)));
const summary = item => item.type === 'GAP' ? inZone(item.what) : item.what.replace(/^\((inferred, )?between [^)]*\)/, inZone);

// The whole view is in the address.
function address(changes) {
  const next = view();
  Object.entries(changes).forEach(([name, value]) => value === '' ? next.delete(name) : next.set(name, value));
  return `?${next}`;
}

function go(changes) {
  history.pushState(null, '', address(changes));
  return render();
}

const link = (changes, text, then = () => {}) => element('a', {href: address(changes), onclick: event => {
  if (event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  go(changes).then(then);
}}, text);

let shown = null;
let lanesAddress = '';
const end = () => shown.from + shown.step * shown.columns;
const within = hole => Math.min(hole.to, end()) - Math.max(hole.from, shown.from);

function placed(node, from, to) {
  const share = time => 100 * (Math.min(Math.max(time, shown.from), end()) - shown.from) / (end() - shown.from);
  node.style.left = `${share(from)}%`;
  node.style.width = `${share(to) - share(from)}%`;
  return node;
}

function focusRecords() {
  byId('records').querySelector('h2')?.focus();
  byId('records').scrollIntoView({block: NARROW.matches ? 'start' : 'nearest'});
}

function mark(lane, column) {
  const since = shown.from + column * shown.step;
  const title = `${moment(since)}: ${count(lane.records[column], 'record')}, ${count(lane.warnings[column], 'Warning')}`;
  const button = element('button', {
    className: lane.warnings[column] ? 'warning' : 'change', title, ariaLabel: `${lane.lane}, ${title}`, tabIndex: -1,
    onclick: () => go({...NO_MARK, lane: lane.lane, since, until: since + shown.step - 1}).then(focusRecords),
  });
  Object.assign(button.dataset, {lane: lane.lane, since});
  return placed(button, since, since + shown.step);
}

// A lane is one stop for Tab, and the arrows move among its marks.
function track(holes, marks) {
  if (marks.length > 0) marks[0].tabIndex = 0;
  return element('div', {className: 'track', onkeydown: event => marks[marks.indexOf(event.target) + {ArrowLeft: -1, ArrowRight: 1}[event.key]]?.focus()},
      holes.map(hole => placed(element('span', {className: 'hole', title: describe(hole)}), hole.from, hole.to)), marks);
}

const describe = hole => `From ${hole.from > 0 ? moment(hole.from) : 'the beginning'} ${hole.lasts ? 'until now' : `to ${moment(hole.to)}`}, ${inZone(hole.why)}.`;

function drawLanes() {
  const open = view().get('open');
  const first = Number(view().get('first'));
  const holes = [...shown.holes, ...end() > shown.now + shown.step ? [{from: shown.now, to: end(), why: 'the time has yet to come'}] : []];
  // A selector on one kind says nothing about a lane that has none of that kind.
  const holesOf = kinds => holes.filter(hole => !hole.selectedKind || kinds.includes(hole.selectedKind));
  const row = (label, content) => element('div', {className: 'lane'}, element('div', {}, label), content);
  const focused = document.activeElement.closest('#lanes a, #more a');
  byId('lanes').replaceChildren(
      element('div', {id: 'axis'},
          row(open && link({...NO_MARK, open: '', first: ''}, 'All lanes'),
              element('div', {className: 'axis'}, [shown.from, (shown.from + end()) / 2, end()].map(time => element('span', {}, moment(time))))),
          holes.length > 0 && row('Not known', track(shown.lanes.length > 0 ? holesOf([]) : holes, []))),
      ...shown.lanes.map(lane => row(open ? lane.lane : link({...NO_MARK, open: lane.lane, first: ''}, lane.lane),
          track(holesOf(lane.kinds), lane.records.flatMap((records, column) => records > 0 ? [mark(lane, column)] : [])))));
  byId('lanes').scrollTop = 0;
  byId('recorded').textContent = `Recorded: ${shown.recorded.join(', ') || 'nothing'}, in ${shown.namespaces.join(', ') || 'all namespaces'}.`;
  const worstFirst = [...holes].sort((a, b) => Boolean(b.lasts) - Boolean(a.lasts) || within(b) - within(a)).map(describe).map(note);
  const nothing = holes.length > 0 ? 'No record matches, but this window was not all recorded.' : 'Nothing matches in this window.';
  byId('message').replaceChildren(...[
    (shown.doubt || shown.lanes.length === 0) && element('p', {}, shown.doubt || nothing),
    ...worstFirst.slice(0, MOST_HOLES),
    holes.length > MOST_HOLES && element('details', {}, element('summary', {}, `${holes.length - MOST_HOLES} more such times`), worstFirst.slice(MOST_HOLES)),
  ].filter(Boolean));
  const last = first + shown.lanes.length;
  byId('more').replaceChildren(...[
    shown.laneCount > shown.lanes.length && `Lanes ${first + 1} to ${last} of ${shown.laneCount}, those with most Warnings first. `,
    first > 0 && link({first: Math.max(0, first - shown.lanesAtOnce)}, 'Previous lanes'), ' ',
    last < shown.laneCount && link({first: last}, 'Next lanes'),
  ].filter(Boolean));
  // The link that had the focus has been replaced.
  const links = [...document.querySelectorAll('#lanes a, #more a')];
  if (focused) (links.find(each => each.text === focused.text) ?? links[0])?.focus();
}

function difference(change) {
  const values = [change.from, change.to];
  const text = value => typeof value === 'string' ? value : JSON.stringify(value, null, 2) ?? '';
  const lines = values.some(value => text(value).includes('\n')) ? compareLines(...values.map(text))
    : values.map((value, i) => `${'-+'[i]} ${JSON.stringify(value) ?? '(none)'}`);
  return element('pre', {}, `${change.path}${change.element ? ` (${change.element})` : ''}\n`, lines.map(line => element('span', {className: {'-': 'removed', '+': 'added'}[line[0]] ?? ''}, `${line}\n`)));
}

function record(item) {
  const expanded = () => (view().get('expand') ?? '').split('.').filter(Boolean);
  const details = element('details', {className: item.warning ? 'warned' : '', open: expanded().includes(`${item.id}`)},
      element('summary', {}, `${moment(item.time)} ${item.type} ${item.subject} ${summary(item)}`));
  const fill = () => details.open && details.children.length === 1 && details.append(...(item.record.changes ?? []).map(difference),
      item.record.object ? element('pre', {}, JSON.stringify(item.record.object, null, 2)) : '');
  fill();
  details.addEventListener('toggle', () => {
    fill();
    const others = expanded().filter(id => id !== `${item.id}`);
    history.replaceState(null, '', address({expand: [...others, ...details.open ? [item.id] : []].join('.')}));
  });
  return details;
}

function drawRecords(found) {
  const [lane, since, until] = ['lane', 'since', 'until'].map(name => view().get(name));
  byId('lanes').querySelectorAll('button').forEach(button => button.ariaPressed =
      button.dataset.lane === lane && Number(button.dataset.since) <= Number(until) && Number(button.dataset.since) + shown.step > Number(since));
  byId('records').replaceChildren(...!found ? [] : [
    element('h2', {tabIndex: -1}, `${lane}, from ${moment(since)} to ${moment(until)}`),
    element('p', {className: 'note'}, `${count(found.total, 'record')}, Warnings first${found.pages > 1 ? `; page ${found.page} of ${found.pages}` : ''}. `,
        found.page > 1 && link({page: found.page - 1, expand: ''}, 'Previous page', focusRecords), ' ',
        found.page < found.pages && link({page: found.page + 1, expand: ''}, 'Next page', focusRecords)),
    ...found.caveats.map(inZone).map(note), ...found.records.map(record)]);
}

async function get(path) {
  const response = await fetch(path);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

const fail = error => byId('message').textContent = `This view could not be loaded: ${error.message}`;

async function render() {
  try {
    const format = new Intl.DateTimeFormat('sv', {timeZone: zone(), dateStyle: 'short', timeStyle: 'medium'});
    const offset = new Intl.DateTimeFormat('en', {timeZone: zone(), timeZoneName: 'shortOffset'});
    moment = time => `${format.format(Number(time))} ${offset.formatToParts(Number(time)).at(-1).value.replace('GMT', 'UTC')}`;
    byId('search').value = view().get('search') ?? '';
    let asked = location.search;
    const lanesOf = () => `lanes.json${address({...NO_MARK, zone: '', columns: NARROW.matches ? Math.floor(byId('lanes').clientWidth / FINGER_PIXELS) : ''})}`;
    if (lanesOf() !== lanesAddress) {
      const lanes = await get(lanesOf());
      if (asked !== location.search) return;
      shown = lanes;
      // Whoever gets this address sees the same zone. Until the reader chooses a window, a reload shows the present.
      history.replaceState(null, '', address({zone: zone()}));
      [asked, lanesAddress] = [location.search, lanesOf()];
      drawLanes();
    }
    const found = view().has('lane') && await get(`records.json${asked}`);
    if (asked === location.search) drawRecords(found);
  } catch (error) {
    lanesAddress = '';
    ['lanes', 'more', 'records'].forEach(id => byId(id).replaceChildren());
    fail(error);
  }
}

const around = (middle, length) => ({from: Math.max(0, Math.round(middle - length / 2)), to: Math.round(middle + length / 2), first: ''});

// Zooming keeps the chosen mark in the middle.
function move(scale, shift) {
  const length = end() - shown.from;
  const chosen = (Number(view().get('since')) + Number(view().get('until'))) / 2;
  go(around(shift === 0 && chosen >= shown.from && chosen <= end() ? chosen : shown.from + length * (0.5 + shift), length * scale));
}

Object.entries({earlier: [1, -0.5], later: [1, 0.5], in: [0.25, 0], out: [4, 0]})
    .forEach(([id, [scale, shift]]) => byId(id).addEventListener('click', () => shown && move(scale, shift)));
byId('find').addEventListener('submit', event => {
  event.preventDefault();
  go({...NO_MARK, search: byId('search').value.trim(), open: '', first: ''});
});
byId('jump').addEventListener('submit', event => {
  event.preventDefault();
  get(`time.json?${new URLSearchParams({typed: byId('time').value, zone: zone()})}`).then(time => go({...NO_MARK, ...around(time, 3600e3)}), fail);
});
byId('records').addEventListener('keydown', event => event.key === 'Escape' && byId('lanes').querySelector('[aria-pressed="true"]')?.focus());
addEventListener('popstate', render);
render().then(() => {
  [...byId('lanes').querySelectorAll('button')].find(button => button.dataset.lane === view().get('lane'))?.scrollIntoView({block: 'center'});
  byId('records').querySelector('details[open]')?.scrollIntoView({block: 'nearest'});
});
