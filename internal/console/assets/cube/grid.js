// An answer as a table and as a chart, and the facts behind a value.

import { reported } from '../activity.js';
import { list } from '../api.js';
import { barChart, maxSeries } from '../chart.js';
import { downloadCSV } from '../csv.js';
import { show } from '../dialog.js';
import { h } from '../dom.js';
import { count, number } from '../format.js';
import { button, empty, rowsTable, scrolling } from '../widgets.js';
import { memberText } from './view.js';

const cellsShown = 5000;
const barsShown = 40;
const factsShown = 200;

const caption = (pairs) => pairs.map(([, member]) => memberText(member)).join(' · ') || 'Total';

async function drillThrough(view, pairs) {
  const request = { name: view.name, where: view.where(pairs), drill: true };
  const facts = await list('cube', { ...request, top: factsShown });
  const extent = facts.rows.length === factsShown ? `The first ${factsShown} facts; the download has all.` : count(facts.rows.length, 'fact');
  show(`Facts behind ${caption(pairs)}`, facts.rows.length ? [rowsTable(facts), h('small.muted', extent)] : empty('No facts'),
    button('Download CSV', () => reported('The download', list('cube', request).then((all) => downloadCSV(`${view.name}-facts`, all)))));
}

function member(view, pairs) {
  const [level, name] = pairs.at(-1);
  const deeper = view.drillDown(pairs);
  return deeper ? h('a', { href: deeper, title: `Drill down to ${view.finer(level)}` }, memberText(name)) : memberText(name);
}

function header(view, groups) {
  const { by, pivot, measures, sort } = view;
  function sorter(name, first, style) {
    const [sorted, direction] = sort.split(/:(?=\w+$)/);
    const next = sorted === name && direction === first ? { asc: 'desc', desc: 'asc' }[first] : first;
    return h('th', { scope: 'col', class: style, 'aria-sort': sorted === name && `${direction}ending` }, button(name, () => view.go({ sort: `${name}:${next}` }), 'plain'));
  }
  const across = ({ pairs }) => h('th.number', { scope: 'colgroup', colspan: measures.length }, pairs.length ? member(view, pairs) : 'Total');
  return h('thead',
    pivot && h('tr', by.length > 0 && h('td', { colspan: by.length }), groups.map(across)),
    h('tr', by.map((level) => sorter(level, 'asc')),
      groups.map(({ pairs }) => measures.map((measure) => (pairs.length ? h('th.number', { scope: 'col' }, measure) : sorter(measure, 'desc', 'number'))))));
}

export function answerGrid(view, { lines, groups }) {
  const shown = lines.slice(0, Math.ceil(cellsShown / (groups.length * view.measures.length)));
  const row = ({ pairs, summed, values }) => h('tr', { class: summed > 0 && 'total' },
    pairs.map((_, i) => h('th.value', { scope: 'row' }, member(view, pairs.slice(0, i + 1)))),
    summed > 0 && h('th', { scope: 'row', colspan: summed }, 'Total'),
    values.map((value, i) => {
      const through = () => reported('Drilling through', drillThrough(view, [...pairs, ...groups[Math.floor(i / view.measures.length)].pairs]));
      return h('td.number', value !== null && button(number(value), through, 'plain'));
    }));
  return [
    scrolling(h('table.grid', header(view, groups), h('tbody', shown.map(row)))),
    shown.length < lines.length && h('small.muted', `The first ${number(shown.length)} of ${count(lines.length, 'row')}; the download has all.`),
  ];
}

/** Charts the first measure: a bar for each line and, with a pivot, each member. */
export function answerChart(view, { lines, groups }) {
  const details = lines.filter((line) => !line.summed);
  const members = groups.filter(({ pairs }) => pairs.length || groups.length === 1);
  const shown = details.slice(0, barsShown);
  const series = members.slice(0, maxSeries).map(({ pairs }, g) => ({
    name: pairs.length ? caption(pairs) : view.measures[0], values: shown.map((line) => line.values[g * view.measures.length]),
  }));
  const levels = [...view.by, view.pivot].filter(Boolean).join(' and ');
  const cut = [details.length > barsShown && `the first ${barsShown} rows`, members.length > maxSeries && `the first ${maxSeries} columns`].filter(Boolean).join(' and ');
  return barChart(`${view.measures[0]}${levels && ` by ${levels}`}${cut && ` (${cut})`}`, shown.map((line) => caption(line.pairs)), series);
}
