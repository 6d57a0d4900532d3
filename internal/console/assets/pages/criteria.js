// The project's criteria, and their way from draft to ready to attached.

import { change, reported } from '../activity.js';
import { get } from '../api.js';
import { ask } from '../dialog.js';
import { h } from '../dom.js';
import { loaded } from '../region.js';
import { badge, card, command, empty, heading, links, muted } from '../widgets.js';
import { attach, preview } from './criteria-attach.js';
import { edit, spell } from './criteria-editor.js';

const remove = ({ name, version }) => ask({
  title: `Delete ${name}?`, action: 'Delete', danger: true,
  content: h('p', 'The criteria is taken out of the project file. No rows change.'),
  submit: () => change('criteria/remove', { name, version }),
});

function criteriaCard(criteria) {
  const { name, state, version, attached } = criteria;
  const conditions = criteria.conditions ?? [];
  const become = (next) => () => reported(`Changing ${name}`, change('criteria/save', { name, conditions, version, state: next }));
  const actions = [
    state === 'draft' && [command('Edit…', () => edit(criteria)), command('Mark ready', become('ready'), 'primary')],
    state === 'ready' && command('Attach…', () => reported('Listing criteria', attach({ criteria: name }))),
    conditions.length > 0 && command('Preview…', () => preview(criteria)),
    state === 'ready' && !attached.length && command('Back to draft', become('draft')),
    attached.map((object) => command(`Detach from ${object}…`, () => reported('Listing criteria', attach({ object, criteria: '' })))),
    !attached.length && command('Delete…', () => remove(criteria), 'danger'),
  ];
  return h('section.card', { 'data-key': name },
    h('div.heading', h('h2', name, ' ', badge(state)), h('div.row', actions)),
    conditions.length ? h('pre', conditions.map(spell).join('\nand ')) : h('p.muted', 'No conditions yet.'),
    h('p', attached.length ? [muted('Attached to '), links(attached)] : muted('Not attached to any object.')));
}

export default function criteriaPage({ signal }) {
  const none = () => card(null, empty('No criteria yet', 'A criteria limits the rows that an object holds, or chooses those to refresh.'));
  return [
    heading('Criteria', 'Changes are written to the project file. Only a draft can be edited, and only a ready criteria used.', command('New criteria…', () => edit(), 'primary')),
    loaded(signal, { load: () => get('criteria'), draw: (all) => (all.length ? all.map(criteriaCard) : none()) }),
  ];
}
