// What can be done to an object. Whatever removes something asks first.

import { change, check, notify, reported, runBatch, work } from '../activity.js';
import { get } from '../api.js';
import { ask } from '../dialog.js';
import { h } from '../dom.js';
import { number } from '../format.js';
import { href } from '../route.js';
import { button, checkbox, command, facts, field, select } from '../widgets.js';
import { attach } from './criteria-attach.js';

async function refreshByCriteria({ name }) {
  const ready = (await get('criteria')).filter((criteria) => criteria.state === 'ready').map((criteria) => criteria.name);
  ask({
    title: `Refresh part of ${name}`, action: 'Refresh',
    content: [
      h('p', 'Reloads just the rows that meet the criteria and the condition. Other rows stay as they are.'),
      field('Criteria', select({ name: 'criteria' }, [...ready, ['', 'None']]), 'Only those that are ready are offered.'),
      field('Condition', h('input', { name: 'where', placeholder: 'year = 2024' }), 'Optional, in SQL.'),
    ],
    submit(form) {
      const { criteria, where } = Object.fromEntries(form);
      if (!criteria && !where.trim()) throw new Error('Choose a criteria, or write a condition.');
      runBatch(`Refresh of ${name}`, 'refresh', { names: [name], criteria, where: where.trim() });
    },
  });
}

const backfill = ({ name, cursor, key }) => ask({
  title: `Backfill ${name}`, action: 'Start',
  content: [
    h('p', 'Makes the first load in pieces. Each piece commits, and the same backfill resumes where it stopped.'),
    field('By column', h('input', { name: 'by', required: true, value: cursor ?? key[0] })),
    field('Step', h('input', { name: 'step', required: true }), 'A number or, for a time column, a span such as 7d, 1month or 1y.'),
  ],
  submit: (form) => void runBatch(`Backfill of ${name}`, 'backfill', { name, ...Object.fromEntries(form) }),
});

async function verify(name, repair) {
  const { result: [verdict] } = await work('verify', { names: [name], repair });
  const { missing, different, extra, waiting, samples = [], error } = verdict;
  if (error) throw new Error(error);
  if (verdict.repaired) return notify('good', `${name} is repaired`);
  if (missing + different + extra === 0) return notify('good', `${name} is exact`, waiting > 0 && `Rows that wait for the next refresh: ${number(waiting)}.`);
  return ask({
    title: `${name} differs`, action: 'Repair', danger: true,
    content: [
      facts(Object.entries({ Missing: missing, Different: different, Extra: extra, Waiting: waiting }).map(([what, rows]) => [`${what} rows`, number(rows)])),
      samples.length > 0 && h('pre', samples.join('\n')),
      h('p', 'A repair puts just these rows right, removes the extra ones, and refreshes what is computed from them.'),
    ],
    submit: () => void reported(`Repair of ${name}`, verify(name, true)),
  });
}

function removing(verb, { name, kind }, explanation, operation, request) {
  ask({
    title: `${verb} ${name}?`, action: verb, danger: true,
    content: [h('p', explanation), kind === 'table' && checkbox('Go on even if the source is empty', { name: 'allow_empty' })],
    submit: (form) => void runBatch(`${verb} of ${name}`, operation, { names: [name], ...request, ...(form.has('allow_empty') && { allow_empty: true }) }),
  });
}

const prune = (o) => removing('Prune', o, 'Removes the rows that the source no longer has, and archives their keys. Rows that only the mart kept cannot be brought back.', 'prune');

const rebuild = (o) => removing('Rebuild', o, 'Reads or computes every row again, and replaces those that differ. Kept rows and history stay.', 'refresh', { full: true });

const republish = (o) => removing('Rebuild', o, 'Writes every object of this output anew, in place of what is there.', 'publish', { full: true });

const reset = ({ name }) => ask({
  title: `Reset ${name}?`, action: 'Reset', danger: true,
  content: h('p', 'Clears its last error and the progress of a backfill. Its rows stay.'),
  submit: () => change('reset', { names: [name] }).then(() => notify('good', `${name} is reset`)),
});

export function mainActions({ name, kind, active }) {
  const [verb, title, operation] = kind === 'output' ? ['Publish', 'Publishing', 'publish'] : active ? ['Refresh', 'Refresh', 'refresh'] : ['Activate', 'Activation', 'refresh'];
  return [
    kind === 'cube' && active && h('a.button', { href: href('cubes', name) }, 'Explore'),
    button('Check sources', (event) => check(event, [name])),
    command(verb, () => runBatch(`${title} of ${name}`, operation, { names: [name] }), 'primary'),
  ];
}

export function otherActions(o) {
  if (o.kind === 'output') return command('Rebuild…', () => republish(o), 'danger');
  const limitable = o.kind !== 'cube';
  return [
    limitable && command('Refresh by criteria…', () => reported('Listing criteria', refreshByCriteria(o))),
    limitable && command('Attach criteria…', () => reported('Listing criteria', attach({ object: o.name, criteria: o.criteria }))),
    limitable && !o.active && command('Backfill…', () => backfill(o)),
    o.active && command('Verify', () => reported(`Verifying ${o.name}`, verify(o.name, false)), null, 'Compare every value with the source, or with a recomputation'),
    o.active && o.kind === 'table' && command('Prune…', () => prune(o), 'danger'),
    command('Reset…', () => reset(o), 'danger'),
    o.active && command('Rebuild…', () => rebuild(o), 'danger'),
  ];
}
