// The groups, with their schedules and next runs.

import { runBatch } from '../activity.js';
import { get } from '../api.js';
import { h } from '../dom.js';
import { count, moment } from '../format.js';
import { state } from '../live.js';
import { loaded } from '../region.js';
import { badge, card, command, empty, heading, links, muted, table, when } from '../widgets.js';

const membersShown = 6;

function members({ name }) {
  const names = state.objects.filter((o) => o.groups.includes(name)).map((o) => o.name);
  return [links(names.slice(0, membersShown)), names.length > membersShown && muted(` and ${names.length - membersShown} more`)];
}

function condition(group) {
  if (group.failures) return [badge('failed'), h('small.remark.bad', { title: group.error }, `${count(group.failures, 'time')} in a row: ${group.error}`)];
  return group.schedule && badge(group.running ? 'running' : 'waiting');
}

function draw(scheduled) {
  const groups = new Map(state.objects.flatMap((o) => o.groups).map((name) => [name, { name }]));
  for (const group of scheduled) groups.set(group.name, group);
  if (!groups.size) return empty('No groups yet', 'Add one to the project file, such as ', h('code', 'groups: {hourly: {refresh: [orders], every: 1h}}'));
  return table([
    ['Group', (g) => [h('strong', { class: g.failures && 'failing' }, g.name), h('small.remark.wrap', members(g))]],
    ['Schedule', (g) => (g.schedule ? h('code', g.schedule.replace(/(?<=[hm])(0m)?0s$/, '')) : muted('on request')), 'optional'],
    ['State', condition, 'optional'],
    ['Next run', (g) => g.next_run && [when(g.next_run), h('small.remark.optional', moment(g.next_run))]],
    ['Last run', (g) => g.schedule && when(g.last_run), 'optional'],
    ['', (g) => command('Run now', () => runBatch(`Refresh of ${g.name}`, 'refresh', { group: g.name })), 'number'],
  ], [...groups.values()], (g) => g.name);
}

export default function schedules({ signal }) {
  return [
    heading('Schedules', 'The groups of the project file. Runs of a group never overlap, and failures back off.'),
    card(null, loaded(signal, { load: async () => (await get('schedules')) ?? [], draw })),
  ];
}
