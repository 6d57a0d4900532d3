// The keys of deleted rows, and the ways to clear them.

import { change, notify } from '../activity.js';
import { get, list } from '../api.js';
import { ask } from '../dialog.js';
import { h } from '../dom.js';
import { count, number, summed } from '../format.js';
import { activity } from '../live.js';
import { loaded } from '../region.js';
import { href } from '../route.js';
import { card, command, empty, field, heading, objectLink, table } from '../widgets.js';

const clear = (name) => ask({
  title: name ? `Clear the archive of ${name}?` : 'Clear the archives of all objects?', action: 'Clear', danger: true,
  content: [
    h('p', 'Whoever has not read these keys yet can no longer learn from the archive that their rows were deleted.'),
    field('Only keys deleted before', h('input', { type: 'date', name: 'before' }), "A day in the mart's time zone. Leave it empty to clear all keys."),
  ],
  async submit(form) {
    const record = await change('archive/clear', { names: name && [name], before: form.get('before') });
    notify('good', `${count(summed(record.objects).deleted, 'key')} cleared`);
  },
});

export default function archive({ name, signal }) {
  const objects = [
    ['Object', (a) => objectLink(a.name)],
    ['Archived keys', (a) => number(a.keys), 'number'],
    ['', (a) => h('div.row.end', h('a.button', { href: href('archive', a.name) }, 'Show keys'), command('Clear…', () => clear(a.name), 'danger'))],
  ];
  const keys = [
    ['Object', ([object]) => object],
    ['Key', ([, key]) => h('code', key), 'value'],
    ['Deleted at', ([, , time]) => time.replace(/\.\d+/, ''), 'optional'],
    ['Batch', ([, , , batch]) => h('a', { href: href('log', batch) }, `#${batch}`), 'number'],
  ];
  const draw = ([counts, { rows }]) => (counts.length
    ? [card(null, table(objects, counts, (a) => a.name)), card(name ? `Latest keys of ${name}` : 'Latest keys', rows.length ? table(keys, rows) : empty('No keys'))]
    : card(null, empty('The archive is empty', 'When a row leaves an object that has a key, the key is kept here.')));
  return [
    heading('Deleted rows', 'The keys of deleted rows, kept for whoever copies the mart. A key that comes back leaves the archive.', command('Clear all…', () => clear(), 'danger')),
    loaded(signal, { dependsOn: activity, load: () => Promise.all([get('archive/counts'), list('archive/latest', { names: name ? [name] : [] })]), draw }),
  ];
}
