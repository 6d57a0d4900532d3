// Every object's status, with search and live progress.

import { check, runBatch } from '../activity.js';
import { h } from '../dom.js';
import { capital, kindOf, modeOf, number } from '../format.js';
import { idOf, runningJobs, state } from '../live.js';
import { live } from '../region.js';
import { href } from '../route.js';
import { badge, button, card, command, empty, heading, objectHref, progress, table, toneOf, when } from '../widgets.js';

const statuses = ['FRESH', 'STALE', 'UNUSABLE', 'UNREACHABLE'];

function matches(object, search) {
  const text = [object.name, object.kind, object.role, object.status, modeOf(object), object.source, ...object.groups].join(' ').toLowerCase();
  return search.toLowerCase().split(/\s+/).every((word) => text.includes(word));
}

function objectsTable(objects) {
  const reads = new Map(runningJobs().flatMap((job) => job.progress).map((read) => [read.object, read]));
  const remark = (o) => o.last_error ?? o.reason;
  return table([
    ['Name', (o) => h('a.name', { href: objectHref(o) }, o.name)],
    ['Status', (o) => [badge(o.status), remark(o) && h('small.remark', { class: o.last_error && 'bad', title: remark(o) }, remark(o))]],
    ['Kind', kindOf, 'optional'],
    ['Mode', modeOf, 'optional'],
    ['Rows', (o) => number(o.rows), 'number optional'],
    ['Last refresh', (o) => (o.in_progress && runningJobs().length ? progress(reads.get(o.name)) : when(o.last_refresh)), 'last'],
  ], objects, idOf);
}

export default function overview({ query, signal }) {
  const filter = { search: query.get('search') ?? '', status: query.get('status') };
  function narrow(change) {
    history.replaceState(null, '', href('', '', Object.assign(filter, change)));
    tiles.redraw();
    list.redraw();
  }
  const tile = (status) => h('button.tile',
    { class: toneOf(status), 'aria-pressed': String(filter.status === status), onclick: () => narrow({ status: filter.status === status ? null : status }) },
    h('strong', number(state.objects.filter((o) => o.status === status).length)), h('span', capital(status)));
  const tiles = live(signal, () => h('div.tiles', statuses.map(tile)));
  const list = live(signal, () => {
    const shown = state.objects.filter((o) => (!filter.status || o.status === filter.status) && matches(o, filter.search));
    if (!state.objects.length) return empty('The project has no objects yet', 'Add a table to ', h('code', 'tidemark.yaml'), ', and it appears here.');
    return shown.length ? objectsTable(shown) : empty('No object matches', 'Change the search, or the status chosen above.');
  });
  const search = h('input', {
    id: 'search', type: 'search', value: filter.search, placeholder: 'Search names, kinds, modes, groups', 'aria-label': 'Search objects',
    oninput: () => narrow({ search: search.value }),
  });
  return [
    heading('Overview', 'Each status is as the last refresh found it. Check the sources to see what is waiting there.',
      button('Check sources', (event) => check(event)), command('Refresh all', () => runBatch('Refresh', 'refresh', {}), 'primary')),
    tiles, card(null, search, list),
  ];
}
