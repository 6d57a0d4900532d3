// The small parts from which pages are made.

import { h } from './dom.js';
import { capital, fromNow, isNumeric, moment, number } from './format.js';
import { idOf, state } from './live.js';
import { href } from './route.js';

const tones = {
  good: ['FRESH', 'success', 'succeeded', 'ready'],
  warn: ['STALE', 'skipped', 'interrupted', 'cancelled', 'draft'],
  bad: ['UNREACHABLE', 'failed'],
  busy: ['running'],
};

export const toneOf = (status) => Object.keys(tones).find((tone) => tones[tone].includes(status)) ?? 'idle';

export const badge = (status) => h('span.badge', { class: toneOf(status) }, capital(status));

export const heading = (title, about, ...actions) => h('header.heading', h('div', h('h1', title), about && h('p.muted', about)), h('div.row', actions));

export const card = (title, ...content) => h('section.card', title && h('h2', title), content);

export const empty = (title, ...advice) => h('div.empty', h('strong', title), advice.length > 0 && h('p', advice));

export const problem = (...message) => h('div.note.bad', { role: 'alert' }, message);

export const muted = (text) => h('span.muted', text);

export const when = (time) => (time ? h('time', { datetime: time, title: moment(time) }, fromNow(time)) : muted('never'));

export const objectHref = (object) => href('objects', idOf(object));

export const objectLink = (name) => h('a', { href: href('objects', name) }, name);

export const links = (names, link = objectLink) => names.map((name, i) => [i > 0 && ', ', link(name)]);

export const button = (label, onclick, style) => h('button', { type: 'button', onclick, class: style }, label);

/** A button that changes something, which the read-only token cannot. */
export function command(label, onclick, style, hint) {
  const { read_only: disabled } = state.server;
  return h('button', { type: 'button', onclick, class: style, disabled, title: disabled ? 'This token may only read' : hint }, label);
}

export const field = (label, control, hint) => h('label.field', h('span', label), control, hint && h('small.muted', hint));

export const checkbox = (label, attributes) => h('label.check', h('input', { type: 'checkbox', ...attributes }), label);

/** An option is a value, or [value, label]. */
export function select(attributes, options, chosen) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  return h('select', attributes, pairs.map(([value, label]) => h('option', { value, selected: value === chosen }, label)));
}

/** Pairs of a term and its value; those with no value are left out. */
export const facts = (pairs) => h('dl.facts', pairs.filter(([, value]) => value && value.length !== 0).map(([term, value]) => [h('dt', term), h('dd', value)]));

export const scrolling = (...content) => h('div.scroll', { tabindex: 0 }, content);

/** A column is [title, cell of an item, class]. keyOf keeps a row's focus from passing to another item. */
export function table(columns, items, keyOf) {
  return scrolling(h('table',
    h('thead', h('tr', columns.map(([title, , style]) => h('th', { scope: 'col', class: style }, title)))),
    h('tbody', items.map((item) => h('tr', { 'data-key': keyOf?.(item) }, columns.map(([, cell, style]) => h('td', { class: style }, cell(item))))))));
}

/** Shows listed rows as the mart spells them. */
export function rowsTable({ columns, rows }) {
  const cell = (value) => (value === null ? h('i.muted', 'NULL') : value);
  return table(columns.map((column, i) => [h('span', { title: column.type }, column.name), (row) => cell(row[i]), isNumeric(column) ? 'number' : 'value']), rows);
}

export function progress({ rows = 0, total = 0 } = {}) {
  return h('span.progress', h('progress', { 'aria-label': 'Progress', ...(total > rows && { value: rows, max: total }) }), rows > 0 && h('small', `${number(rows)} rows`));
}
