// A bar chart that takes the width of its box.

import { h, svg } from './dom.js';
import { shorten } from './format.js';

const height = 170;
const top = 10;
const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });

export const maxSeries = 8;

/** Round values that enclose these and zero. */
function ticksOf(values) {
  const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  const rough = (high - low || 4) / 4;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(unit * [1, 2, 5, 10].find((factor) => unit * factor >= rough), values.every(Number.isInteger) ? 1 : 0);
  const first = Math.floor(low / step);
  return Array.from({ length: Math.max(Math.ceil(high / step) - first, 1) + 1 }, (_, i) => (first + i) * step);
}

/** Each series is {name, values}, with a number, its text or null for each label. */
export function barChart(title, labels, series) {
  const drawn = (value) => (Number.isFinite(Number(value)) ? Number(value) : 0);
  const ticks = ticksOf(series.flatMap(({ values }) => values.map(drawn)));
  const y = (value) => top + (height * (ticks.at(-1) - value)) / (ticks.at(-1) - ticks[0]);
  const slot = 100 / labels.length;
  const width = Math.min((slot * 0.76) / series.length, 9);
  const bar = (name, s) => (value, i) => svg('rect', {
    class: `series-${s}`, x: `${slot * (i + 0.5) + width * (s - series.length / 2)}%`, width: `${width * 0.94}%`, rx: 2,
    y: y(Math.max(drawn(value), 0)), height: Math.abs(y(drawn(value)) - y(0)),
  }, svg('title', `${labels[i]}, ${name}: ${value}`));
  return h('figure.chart',
    h('figcaption', h('strong', title), series.length > 1 && series.map(({ name }, s) => h('span.key', { class: `series-${s}` }, shorten(name, 24)))),
    svg('svg', { role: 'img', 'aria-label': title, height: top + height + 4 },
      ticks.map((tick) => [svg('line', { x1: 0, x2: '100%', y1: y(tick), y2: y(tick) }), svg('text', { x: -8, y: y(tick) + 4 }, compact.format(tick))]),
      series.map(({ name, values }, s) => values.map(bar(name, s)))),
    h('div.labels', { class: labels.length > 12 ? 'upright' : labels.length > 5 && 'crowded', 'aria-hidden': 'true' }, labels.map((label) => h('span', { title: label }, h('span', label)))));
}
