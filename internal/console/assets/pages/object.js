// One object: its details, inputs, method, runs and rows.

import { list, post } from '../api.js';
import { barChart } from '../chart.js';
import { h } from '../dom.js';
import { capital, count, kindOf, modeOf, moment, number } from '../format.js';
import { idOf, objectNamed } from '../live.js';
import { live, loaded } from '../region.js';
import { href } from '../route.js';
import { badge, card, empty, facts, heading, links, muted, objectLink, problem, rowsTable, table, when } from '../widgets.js';
import { mainActions, otherActions } from './object-actions.js';

const sampleSize = 10;
const runsShown = 24;

const yesNo = (holds) => (holds ? 'Yes' : 'No');

function details(o) {
  const stored = o.kind !== 'output';
  const lag = o.capture && (o.capture.lag_changes ? count(o.capture.lag_changes, 'change') : count(o.capture.lag_bytes, 'byte'));
  return facts([
    ['Active', yesNo(o.active)],
    ['Refresh in progress', yesNo(o.in_progress)],
    ['Follows deletes', stored && yesNo(o.follows_deletes)],
    ['Refresh mode', modeOf(o)],
    ['Last refresh', o.last_refresh ? moment(o.last_refresh) : 'Never'],
    ['Last change', o.last_change && moment(o.last_change)],
    ['Source', o.source],
    ['Cursor', o.cursor],
    ['Loaded until', o.cursor && o.loaded_until],
    ['Capture', o.capture && [`${o.capture.method}, ${lag} behind`, ...(o.capture.problems ?? [])].join('\n')],
    ['Key', stored && (o.key.join(', ') || 'None')],
    ['Stored in', o.storage.join('\n')],
    ['Load time column', o.loaded_at],
    ['Criteria', ['table', 'entity'].includes(o.kind) && (o.criteria ? h('a', { href: href('criteria') }, o.criteria) : 'None')],
    ['Groups', links(o.groups, (group) => h('a', { href: href('schedules') }, group))],
    ['Notes', o.notes],
  ]);
}

function inputs(o) {
  const columns = [
    [o.kind === 'table' ? 'Gate' : 'Input', (input) => objectLink(input.name)],
    ['Status', (input) => badge(input.status)],
    ['Last change', (input) => when(input.last_change)],
    ['Waiting', (input) => yesNo(input.waiting)],
  ];
  return [
    o.inputs?.length ? table(columns, o.inputs) : h('p.muted', 'It reads no other object.'),
    o.readers.length > 0 && h('p', muted('Read by '), links(o.readers)),
    h('p', h('a', { href: href('lineage', idOf(o)) }, 'Show its lineage')),
  ];
}

function method(explained, o) {
  const part = (title, { method, reason, statements }) => method && [
    h('p', h('strong', `${title}: ${method}. `), reason),
    statements?.length > 0 && h('details', h('summary', count(statements.length, 'statement')), statements.map((statement) => h('pre', statement))),
  ];
  return [o.statement && h('pre', o.statement), explained.error && problem(explained.error), part('Next refresh', explained), part('Last refresh with work', explained.last ?? {})];
}

function runs(records, name) {
  const loads = records.toReversed().flatMap(({ batch, objects }) => (objects ?? []).filter((load) => load.name === name).map((load) => ({ ...load, batch })));
  if (!loads.length) return empty('No runs yet', 'Each refresh adds a bar here.');
  const labels = loads.map((load) => `#${load.batch}`);
  const series = (title, valueOf) => ({ name: title, values: loads.map(valueOf) });
  return [
    h('div.pair',
      barChart('Rows per run', labels, [series('read', (load) => load.rows_read), series('changed', (load) => load.inserted + load.updated + load.deleted)]),
      barChart('Seconds per run', labels, [series('seconds', (load) => load.seconds.toFixed(3))])),
    h('p', h('a', { href: href('log', '', { object: name }) }, 'Show its log')),
  ];
}

function contents(signal, object) {
  const { name } = object();
  const refreshed = () => [object().last_refresh, object().last_error];
  const sample = async () => (object().rows ? list('query', { sql: `SELECT * FROM "${name.replaceAll('"', '""')}" LIMIT ${sampleSize}` }) : { rows: [] });
  const drawSample = (rows) => (rows.rows.length
    ? [rowsTable(rows), h('small.muted', `${number(rows.rows.length)} of ${count(object().rows, 'row')}`)]
    : empty('No rows', object().active ? 'Its last refresh left it empty.' : 'Activate it to load them.'));
  return [
    card('Runs', loaded(signal, { dependsOn: refreshed, load: () => post('log', { object: name, limit: runsShown }), draw: (records) => runs(records ?? [], name) })),
    card('Sample rows', loaded(signal, { dependsOn: () => [object().last_change, object().rows], load: sample, draw: drawSample })),
    card('Method and statements', loaded(signal, {
      dependsOn: () => [object().active, object().method, object().criteria, object().last_error], // not at each refresh, as this asks the source
      load: () => post('explain', { name }),
      draw: (explained) => method(explained, object()),
    })),
  ];
}

export default function objectPage({ name, signal }) {
  let known = objectNamed(name);
  if (!known) return empty(`The project has no object ${name}`, h('a', { href: '#/' }, 'Go to the overview'));
  const object = () => (known = objectNamed(name) ?? known);
  const summary = live(signal, () => {
    const o = object();
    return [
      heading([o.name, ' ', badge(o.status)], [capital(kindOf(o)), count(o.rows, 'row'), o.reason !== o.last_error && o.reason].filter(Boolean).join(' · '), mainActions(o)),
      h('div.row', { role: 'group', 'aria-label': 'More actions' }, otherActions(o)),
      h('div', o.last_error && problem(h('strong', 'The last run failed. '), o.last_error)),
      h('div.pair', card('Details', details(o)), card('Tracked inputs', inputs(o))),
    ];
  });
  return [summary, known.kind !== 'output' && contents(signal, object)];
}
