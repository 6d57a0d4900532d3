// Tries a criteria on an object, and attaches it.

import { change, notify, work } from '../activity.js';
import { get } from '../api.js';
import { ask, show } from '../dialog.js';
import { h, patch } from '../dom.js';
import { count, number } from '../format.js';
import { state } from '../live.js';
import { button, field, problem, select } from '../widgets.js';

const objectSelect = (chosen) => select({ name: 'object' }, state.objects.filter((o) => ['table', 'entity'].includes(o.kind)).map((o) => o.name), chosen);

/** An object to choose, and a button that counts its rows that meet the conditions. */
export function counter(conditions, objects = objectSelect(), label = 'Try it on') {
  const outcome = h('div', { role: 'status' });
  async function run() {
    const object = objects.value;
    patch(outcome, h('p.loading', 'Counting…'));
    try {
      const { result } = await work('criteria/count', { object, conditions: conditions() });
      patch(outcome, h('div.note.idle', h('strong', `${number(result.rows)} of ${count(result.total, 'row')}`), ` of ${object} meet the conditions.`));
    } catch (error) {
      patch(outcome, problem(error.message));
    }
  }
  return [h('div.row.bottom', field(label, objects), button('Count rows', run)), outcome];
}

export const preview = ({ name, conditions, attached }) => show(`Preview ${name}`, counter(() => conditions, objectSelect(attached[0])));

export async function attach({ object, criteria }) {
  const ready = (await get('criteria')).filter((one) => one.state === 'ready');
  const choice = select({ name: 'criteria' }, [...ready.map((one) => one.name), ['', 'None: hold all rows']], criteria);
  const conditions = () => ready.find((one) => one.name === choice.value)?.conditions ?? [{ sql: '1 = 1' }];
  ask({
    title: 'Choose the rows that an object holds', action: 'Apply',
    content: [
      field('Criteria', choice), counter(conditions, objectSelect(object), 'Object'),
      h('p', 'The next refresh removes the rows that do not meet the criteria, and loads those that do.'),
    ],
    async submit(form) {
      const request = Object.fromEntries(form);
      await change('criteria/attach', request);
      notify('good', `${request.object} is ${request.criteria ? `limited to ${request.criteria}` : 'no longer limited'}`, 'Refresh it to bring its rows in line.');
    },
  });
}
