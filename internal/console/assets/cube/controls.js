// The choice of rows, columns, measures and filters.

import { ask } from '../dialog.js';
import { h, patch } from '../dom.js';
import { number, shorten } from '../format.js';
import { button, checkbox, field, problem, select } from '../widgets.js';
import { membersOf } from './answer.js';
import { memberText, unknown } from './view.js';

const membersOffered = 500;

const chip = (text, remove) => h('button.chip', { onclick: remove, 'aria-label': `Remove ${text}`, title: text }, shorten(text, 48), h('span', '×'));

function addFilter(view) {
  const level = select({ name: 'level', onchange: offer }, view.levels);
  const members = h('div.members');
  async function offer() {
    const chosen = level.value;
    members.replaceChildren(h('p.loading', 'Loading…'));
    const others = view.filters.filter(([other]) => other !== chosen).map((filter) => filter.join('='));
    const content = await membersOf(view, chosen, others, membersOffered).then((found) => [
      found.map((member) => checkbox(memberText(member), { name: 'member', value: member ?? unknown })),
      found.length === membersOffered && h('small.muted', `Only the first ${number(membersOffered)} are listed.`),
    ], (error) => problem(error.message));
    if (level.value === chosen) patch(members, content);
  }
  offer();
  ask({
    title: 'Filter', action: 'Apply',
    content: [field('Level', level), members, field('Or a value, list or range', h('input', { name: 'typed', placeholder: '2020..2024' }))],
    submit(form) {
      const chosen = [...form.getAll('member'), ...[form.get('typed')].filter(Boolean)];
      if (!chosen.length) throw new Error('Choose at least one member.');
      view.go({ filters: view.narrowed(chosen.map((member) => [level.value, member])) });
    },
  });
}

export function controls(view) {
  const { by, pivot, measures, allMeasures, filters, levels } = view;
  const group = (label, ...content) => [h('span.muted', label), h('div.row', { role: 'group', 'aria-label': label }, content)];
  const unused = levels.filter((level) => !by.includes(level) && level !== pivot);
  const toggle = (measure) => checkbox(measure, {
    checked: measures.includes(measure), disabled: measures.length === 1 && measures[0] === measure,
    onchange: () => view.go({ measures: allMeasures.filter((one) => measures.includes(one) !== (one === measure)) }),
  });
  const filtered = Map.groupBy(filters, ([level]) => level);
  return h('section.card.controls',
    group('Rows',
      unused.length > 0 && select({ name: 'by', 'aria-label': 'Add a level to the rows', onchange: (event) => view.go({ by: [...by, event.target.value] }) }, [['', 'Add a level…'], ...unused]),
      by.map((level) => chip(level, () => view.go({ by: by.filter((other) => other !== level) })))),
    group('Columns',
      select({ name: 'pivot', 'aria-label': 'Level across the columns', onchange: (event) => view.go({ pivot: event.target.value }) }, [['', 'None'], ...levels], pivot),
      pivot && by.length === 1 && button('Swap', () => view.go({ by: [pivot], pivot: by[0] })),
      checkbox('Totals', { checked: view.totals, onchange: () => view.go({ totals: !view.totals }) })),
    group('Measures', allMeasures.map(toggle)),
    group('Filters',
      levels.length > 0 && button('Add…', () => addFilter(view)),
      [...filtered].map(([level, pairs]) => chip(`${level}: ${pairs.map(([, member]) => memberText(member)).join(', ')}`, () => view.drillUp(level)))));
}
