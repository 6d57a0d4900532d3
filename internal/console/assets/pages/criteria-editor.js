// The form for a draft's conditions.

import { change } from '../activity.js';
import { ask } from '../dialog.js';
import { h } from '../dom.js';
import { button, field, select } from '../widgets.js';
import { counter } from './criteria-attach.js';

const operators = ['=', '!=', '<', '<=', '>', '>=', 'like', 'not like', 'in', 'not in', 'between', 'not between', 'is null', 'is not null'];
const kinds = [['column', 'Column'], ['expression', 'Expression'], ['sql', 'SQL']];
const examples = { column: 'year', expression: 'amount * rate', sql: "year >= 2016 or region = 'north'" };

const takesNone = (operator) => operator.endsWith('null');
const takesSeveral = (operator) => /(in|between)$/.test(operator);

export function spell({ sql, column, expression, operator, value = [] }) {
  return sql ?? `${column ?? expression} ${operator} ${operator.endsWith('in') ? `(${value.join(', ')})` : value.join(' and ')}`.trimEnd();
}

/** A row of the form, whose condition() reads it, or gives null if it is blank. One that is not touched stays exactly as it was. */
function conditionRow(condition = { operator: '=' }) {
  const [written] = kinds.find(([kind]) => condition[kind]) ?? [];
  const kind = select({ name: 'kind', 'aria-label': 'Kind of condition' }, kinds, written);
  const subject = h('textarea', { name: 'subject', 'aria-label': 'Column or SQL', rows: 1, spellcheck: 'false' }, condition[written]);
  const operator = select({ name: 'operator', 'aria-label': 'Operator' }, operators, condition.operator?.replace('<>', '!='));
  const value = h('textarea', { name: 'value', 'aria-label': 'Value', rows: 1, spellcheck: 'false' }, condition.value?.join('\n'));
  const row = h('div.condition', kind, subject, operator, value, h('button.quiet', { type: 'button', 'aria-label': 'Remove this condition', onclick: () => row.remove() }, '×'));
  let touched = !written;
  function adapt() {
    operator.hidden = kind.value === 'sql';
    value.hidden = operator.hidden || takesNone(operator.value);
    subject.placeholder = examples[kind.value];
    value.placeholder = takesSeveral(operator.value) ? 'One value a line' : 'Value, without quotes';
  }
  row.oninput = () => {
    touched = true;
    adapt();
  };
  row.condition = () => {
    if (!subject.value.trim() && !value.value) return null;
    if (!touched) return condition;
    const values = takesSeveral(operator.value) ? value.value.split('\n').filter(Boolean) : [value.value.replace(/\n+$/, '')];
    return { [kind.value]: subject.value.trim(), ...(!operator.hidden && { operator: operator.value }), ...(!value.hidden && { value: values }) };
  };
  adapt();
  return row;
}

export function edit({ name, version, conditions } = {}) {
  const rows = h('div.stack.tight', conditions?.length ? conditions.map(conditionRow) : conditionRow());
  const typed = () => [...rows.children].map((row) => row.condition()).filter(Boolean);
  const add = () => rows.appendChild(conditionRow()).querySelector('textarea').focus();
  ask({
    title: name ? `Edit ${name}` : 'New criteria', action: 'Save draft', wide: true,
    content: [
      !name && field('Name', h('input', { name: 'name', required: true, placeholder: 'since_2016' })),
      h('fieldset.stack.tight', h('legend', 'Conditions, all of which must hold'), rows, h('div', button('Add a condition', add))),
      counter(typed),
    ],
    submit: (form) => change('criteria/save', { name: name ?? form.get('name').trim(), version, state: 'draft', conditions: typed() }),
  });
}
