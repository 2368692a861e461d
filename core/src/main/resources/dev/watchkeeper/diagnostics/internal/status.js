'use strict';

// Names and messages are other people's text, so everything goes in as text nodes.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

const byId = id => document.getElementById(id);
const row = (...cells) => element('tr', '', ...cells.map(cell => element('td', '', cell)));
const state = (good, text) => element('span', good ? 'good' : 'bad', text);
const millis = value => `${value.toFixed(value < 10 ? 1 : 0)} ms`;

function plot(values, label) {
  const namespace = 'http://www.w3.org/2000/svg';
  const svg = document.createElementNS(namespace, 'svg');
  const line = document.createElementNS(namespace, 'polyline');
  const top = Math.max(1, ...values);
  const step = 120 / Math.max(1, values.length - 1);
  svg.setAttribute('width', 120);
  svg.setAttribute('height', 24);
  line.setAttribute('points', values.map((value, i) => `${i * step},${23 - 22 * value / top}`).join(' '));
  svg.append(line);
  return element('span', '', svg, label);
}

function finding(f) {
  return element('article', f.severity, element('strong', '', `${f.code}: ${f.subject}`),
      element('pre', '', f.evidence), element('div', 'remedy', f.remedy));
}

function controller(c) {
  const last = c.samples.at(-1) ?? {depth: 0, running: 0, reconciles: 0};
  const times = c.samples.map(s => s.reconciles ? s.tookNanos / s.reconciles / 1e6 : 0);
  return row(c.name, `${last.running} of ${c.workers}`, plot(c.samples.map(s => s.depth), last.depth),
      plot(times, millis(times.at(-1) ?? 0)), last.reconciles,
      state(!c.waiting, c.waiting ? `waiting for ${c.waiting}` : 'running'));
}

function informer(i) {
  return row(i.name, i.objects, `${(i.bytes / 1024).toFixed(1)} KiB`, `${i.contact} s ago`, i.gaps, i.backlog,
      i.ready && i.problem ? 'optional, absent' : state(i.ready, i.problem ?? 'watching'));
}

function reconcile(r) {
  return row(new Date(r.started).toLocaleTimeString(), r.controller, r.object, r.triggers.join(', '),
      millis(r.millis), r.writes, state(!r.error, r.error || r.outcome.toLowerCase().replace('_', ' ')));
}

// Leaves unchanged sections alone, so that their text can be selected.
function show(id, nodes) {
  const next = element('div', '', ...nodes);
  if (next.innerHTML !== byId(id).innerHTML) byId(id).replaceChildren(...nodes);
}

async function refresh() {
  try {
    const status = await (await fetch(`status.json?object=${encodeURIComponent(byId('object').value.trim())}`)).json();
    show('state', [state(!status.problems.length, status.problems.length ? 'not ready' : 'ready')]);
    show('findings', status.findings.length ? status.findings.map(finding) : [state(true, 'None.')]);
    show('controllers', status.controllers.map(controller));
    show('informers', status.informers.map(informer));
    show('reconciles', status.reconciles.map(reconcile));
  } catch {
    show('state', [state(false, 'the process does not answer; this is its last state')]);
  }
  setTimeout(refresh, 1000);
}

byId('object').value = new URLSearchParams(location.search).get('object') ?? '';
refresh();
