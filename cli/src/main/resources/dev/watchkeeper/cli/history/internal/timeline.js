'use strict';

const MOST_REASONS = 4;

const byId = id => document.getElementById(id);
const view = () => new URLSearchParams(location.search);
const moment = time => new Date(Number(time)).toLocaleString();

// Everything in a journal is other people's text, so it goes in as text nodes.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter(Boolean));
  return node;
}

const note = text => element('p', {className: 'note'}, text);

// The whole view is in the address.
function address(changes) {
  const next = view();
  Object.entries(changes).forEach(([name, value]) => value === '' ? next.delete(name) : next.set(name, value));
  return `?${next}`;
}

function go(changes) {
  history.pushState(null, '', address(changes));
  render();
}

let shown = null;
const end = () => shown.from + shown.step * shown.columns;
const within = hole => Math.min(hole.to, end()) - Math.max(hole.from, shown.from);

function placed(node, from, to) {
  const share = time => 100 * (Math.min(Math.max(time, shown.from), end()) - shown.from) / (end() - shown.from);
  node.style.left = `${share(from)}%`;
  node.style.width = `${share(to) - share(from)}%`;
  return node;
}

function mark(lane, column) {
  const since = shown.from + column * shown.step;
  const title = `${moment(since)}: ${lane.records[column]} records, ${lane.warnings[column]} Warnings`;
  return placed(element('button', {
    className: lane.warnings[column] ? 'warning' : 'change', title, ariaLabel: title,
    ariaPressed: view().get('lane') === lane.lane && Number(view().get('since')) === since,
    onclick: () => go({lane: lane.lane, since, until: since + shown.step - 1}),
  }), since, since + shown.step);
}

function drawLanes() {
  const open = view().get('open');
  // A selector on one kind says nothing about a lane that has none of that kind.
  const holes = lane => shown.holes.filter(hole => !hole.selectedKind || lane.kinds.includes(hole.selectedKind))
      .map(hole => placed(element('span', {className: 'hole', title: hole.why}), hole.from, hole.to));
  const row = (label, track) => element('div', {className: 'lane'}, element('div', {}, label), track);
  byId('lanes').replaceChildren(
      row(open ? element('a', {href: address({open: '', lane: ''})}, 'All lanes') : '',
          element('div', {className: 'axis'}, [shown.from, (shown.from + end()) / 2, end()].map(time => element('span', {}, moment(time))))),
      ...shown.lanes.map(lane => row(open ? lane.lane : element('a', {href: address({open: lane.lane, lane: ''})}, lane.lane),
          element('div', {className: 'track'}, holes(lane), lane.records.map((count, column) => count > 0 && mark(lane, column))))));
  const longestFirst = [...shown.holes].sort((a, b) => within(b) - within(a));
  const reasons = [...new Set(longestFirst.map(hole => hole.why))];
  byId('message').textContent = [
    shown.lanes.length === 0 && 'Nothing matches in this window.',
    shown.laneCount > shown.lanes.length && `${shown.lanes.length} of ${shown.laneCount} lanes, those with most Warnings first. Search for others.`,
    reasons.length > 0 && `Hatched: ${reasons.slice(0, MOST_REASONS).join('; ')}${reasons.length > MOST_REASONS ? '; and more, named where you point' : ''}.`,
  ].filter(Boolean).join(' ');
}

function record(item) {
  const json = value => JSON.stringify(value) ?? '(none)';
  const changes = item.record.changes ?? [];
  return element('details', {className: item.warning ? 'warned' : ''},
      element('summary', {}, `${moment(item.time)} ${item.type} ${item.subject} ${item.what}`),
      changes.length > 0 && element('pre', {}, changes.map(change => `${change.path}\n- ${json(change.from)}\n+ ${json(change.to)}`).join('\n')),
      item.record.object && element('pre', {}, JSON.stringify(item.record.object, null, 2)));
}

async function get(path) {
  const response = await fetch(path + location.search);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

async function render() {
  const asked = location.search;
  try {
    byId('search').value = view().get('search') ?? '';
    const lanes = await get('lanes.json');
    if (asked !== location.search) return;
    shown = lanes;
    drawLanes();
    byId('records').replaceChildren();
    const found = view().has('lane') && await get('records.json');
    if (found && asked === location.search) {
      byId('records').replaceChildren(
          element('h2', {}, `${view().get('lane')}, from ${moment(view().get('since'))} to ${moment(view().get('until'))}`),
          ...found.records.sort((a, b) => a.time - b.time).map(record),
          ...[found.cut && `These are the first ${found.records.length}; zoom in for the rest.`, found.records.length === 0 && 'No records.', ...found.caveats].filter(Boolean).map(note));
    }
  } catch (error) {
    byId('message').textContent = `This view could not be loaded: ${error.message}`;
  }
}

// Zooming keeps the chosen mark in the middle.
function move(scale, shift) {
  const length = end() - shown.from;
  const chosen = Number(view().get('since'));
  const middle = shift === 0 && view().has('lane') && chosen >= shown.from && chosen <= end() ? chosen : shown.from + length * (0.5 + shift);
  go({from: Math.max(0, Math.round(middle - length * scale / 2)), to: Math.round(middle + length * scale / 2)});
}

Object.entries({earlier: [1, -0.5], later: [1, 0.5], in: [0.25, 0], out: [4, 0]})
    .forEach(([id, [scale, shift]]) => byId(id).addEventListener('click', () => shown && move(scale, shift)));
byId('find').addEventListener('submit', event => {
  event.preventDefault();
  go({search: byId('search').value.trim()});
});
addEventListener('popstate', render);
render();
