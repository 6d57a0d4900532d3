// Batches, and the steps of one.

import { change, notify } from '../activity.js';
import { post } from '../api.js';
import { ask } from '../dialog.js';
import { h } from '../dom.js';
import { changes, count, moment, number, seconds, summed } from '../format.js';
import { activity, objectNamed, state } from '../live.js';
import { loaded } from '../region.js';
import { go, href } from '../route.js';
import { badge, button, card, checkbox, command, empty, heading, objectLink, problem, select, table, when } from '../widgets.js';

const pageSize = 50;

const duration = (record) => record.finished_at && seconds((new Date(record.finished_at) - new Date(record.started_at)) / 1000);

const clear = (batch) => ask({
  title: batch ? `Remove batch ${batch} from the log?` : 'Clear the whole log?', action: 'Remove', danger: true,
  content: h('p', 'Only the record is removed. No rows of any object change.'),
  async submit() {
    const { cleared } = await change('log/clear', { batch });
    notify('good', `${count(cleared, 'batch', 'batches')} removed from the log`);
    go('log');
  },
});

/** Failures come first, and objects with nothing to do last. */
const interest = (load) => (load.error ? 2 : Math.sign(load.rows_read + load.inserted + load.updated + load.deleted));

function loadCard(load) {
  const about = [load.method, `${count(load.rows_read, 'row')} read`, changes(load), seconds(load.seconds)].filter(Boolean).join(' · ');
  return h('section.card',
    h('div.heading', h('h2', objectNamed(load.name) ? objectLink(load.name) : load.name, ' ', badge(load.status)), h('span.muted', about)),
    load.error && problem(load.error), [load.reason, ...(load.notes ?? [])].map((note) => note && h('p', note)),
    load.steps?.length > 0 && table([
      ['Step', (step) => step.label, 'last'], ['At', (step) => moment(step.at), 'optional'],
      ['Rows', (step) => number(step.rows), 'number'], ['Time', (step) => seconds(step.seconds), 'number'],
    ], load.steps));
}

function batchPage(batch, signal) {
  const draw = (record) => [
    heading([`Batch ${batch} `, badge(record.status)], [record.command, record.user && `by ${record.user}`, moment(record.started_at), duration(record)].filter(Boolean).join(' · '),
      command('Remove from the log…', () => clear(record.batch), 'danger')),
    (record.objects ?? []).toSorted((a, b) => interest(b) - interest(a)).map(loadCard),
  ];
  return loaded(signal, {
    dependsOn: activity,
    load: async () => (await post('log', { batch: Number(batch) || -1 })) ?? [],
    draw: ([record]) => (record ? draw(record) : empty(`The log has no batch ${batch}`, h('a', { href: href('log') }, 'Go to the log'))),
  });
}

export default function log({ name, query, signal }) {
  if (name) return batchPage(name, signal);
  const filter = { object: query.get('object') ?? '', failed: query.has('failed') };
  const narrow = (change) => go('log', '', { ...filter, ...change });
  let limit = pageSize;
  const columns = [
    ['Batch', (r) => h('a.name', { href: href('log', r.batch) }, `#${r.batch}`)],
    ['Status', (r) => badge(r.status)],
    ['Command', (r) => h('code', r.command), 'wrap'],
    ['Changes', (r) => changes(summed(r.objects)), 'wrap optional'],
    ['User', (r) => r.user, 'optional'],
    ['Started', (r) => when(r.started_at)],
    ['Time', duration, 'number optional'],
  ];
  function more() {
    limit *= 2;
    batches.redraw();
  }
  const batches = loaded(signal, {
    dependsOn: () => [limit, activity()],
    load: async () => (await post('log', { ...filter, limit })) ?? [],
    draw: (records) => (records.length
      ? [table(columns, records, (r) => r.batch), records.length >= limit && h('div', button('Show older batches', more))]
      : empty('No batches', filter.object || filter.failed ? 'None matches the filter.' : 'Every refresh is recorded here.')),
  });
  const objects = [['', 'All objects'], ...state.objects.filter((o) => o.kind !== 'output').map((o) => o.name)];
  return [
    heading('Log', 'Each batch, newest first. Open one to see its steps.', command('Clear the log…', () => clear(), 'danger')),
    card(null, h('div.row',
      select({ id: 'object', 'aria-label': 'Object', onchange: (event) => narrow({ object: event.target.value }) }, objects, filter.object),
      checkbox('Failed only', { id: 'failed', checked: filter.failed, onchange: (event) => narrow({ failed: event.target.checked }) })), batches),
  ];
}
