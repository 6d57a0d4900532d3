// The graph from sources to outputs.

import { h, svg } from '../dom.js';
import { capital, count, kindOf, shorten } from '../format.js';
import { idOf, state } from '../live.js';
import { live } from '../region.js';
import { go } from '../route.js';
import { badge, card, empty, heading, objectHref, scrolling, select, toneOf } from '../widgets.js';

const box = { width: 156, height: 48, across: 204, gap: 16, margin: 4 };
const smallestScale = 0.8;

/** The nodes, each after its inputs. */
function graphOf(objects) {
  const nodes = new Map();
  for (const object of objects) {
    const source = object.source && `source/${object.source}`;
    if (source && !nodes.has(source)) nodes.set(source, { id: source, name: object.source, inputs: [] });
    const inputs = [source, ...(object.inputs ?? []).map((input) => input.name)].map((id) => nodes.get(id)).filter(Boolean);
    nodes.set(idOf(object), { id: idOf(object), name: object.name, object, inputs });
  }
  return [...nodes.values()];
}

/** Just what a node reads, and what reads it. */
function around(nodes, id) {
  const above = new Set(nodes.filter((node) => node.id === id));
  const below = new Set(above);
  for (const node of above) node.inputs.forEach((input) => above.add(input));
  for (const node of nodes) if (node.inputs.some((input) => below.has(input))) below.add(node);
  const kept = nodes.filter((node) => above.has(node) || below.has(node));
  for (const node of kept) node.inputs = node.inputs.filter((input) => above.has(input) || below.has(input));
  return kept;
}

/** Puts each node in the column after its inputs. An edge crosses a column through a point of its own, and so passes behind no node. */
function columnsOf(nodes) {
  const columns = [];
  function add(node, column) {
    (columns[column] ??= []).push(node);
    return Object.assign(node, { column, height: node.id ? box.height : 0 });
  }
  for (const node of nodes) {
    add(node, Math.max(node.object ? 0 : -1, ...node.inputs.map((input) => input.column)) + 1);
    node.gated = node.object?.kind === 'table';
    node.inputs = node.inputs.map((input) => {
      while (input.column < node.column - 1) input = input.onward ??= add({ inputs: [input], object: input.object }, input.column + 1);
      return input;
    });
  }
  return columns.filter(Boolean);
}

/** Gives each node an x and the y of its middle, as near to its inputs as there is room. Returns the points of edges too. */
function arrange(nodes) {
  const columns = columnsOf(nodes);
  const middle = (others) => others.reduce((sum, other) => sum + other.y, 0) / (others.length || 1);
  function place(column = [], wished) {
    let free = box.margin;
    for (const node of column) [node.x, node.y] = [box.margin + node.column * box.across, wished(node)];
    for (const node of column.sort((a, b) => a.y - b.y)) {
      node.y = Math.max(node.y, free + node.height / 2);
      free = node.y + node.height / 2 + box.gap;
    }
  }
  // Tables start at the top, in the order of their sources, which then move beside them.
  columns.forEach((column, i) => place(column, (node) => middle(node.inputs) / (i < 2 ? 1e6 : 1)));
  place(columns[0], (source) => middle(columns[1]?.filter((node) => node.inputs.includes(source)).slice(0, 9) ?? []));
  return columns.flat();
}

function edge(from, to) {
  const [start, bend] = [from.x + box.width, (from.x + box.width + to.x) / 2];
  return svg('path.edge', { class: from.object && to.gated && 'gate', d: `M${from.id ? start : from.x} ${from.y}H${start}C${bend} ${from.y} ${bend} ${to.y} ${to.x} ${to.y}` });
}

function shape({ name, object, x, y }) {
  const about = object ? `${kindOf(object)} · ${object.in_progress ? 'in progress' : object.status.toLowerCase()}` : 'source';
  return svg(object ? 'a.node' : 'g.node', { class: object ? toneOf(object.status) : 'source', href: object && objectHref(object) },
    svg('title', [name, object && count(object.rows, 'row'), object?.reason].filter(Boolean).join('\n')),
    svg('rect', { x, y: y - box.height / 2, width: box.width, height: box.height, rx: 8 }),
    svg('text.name', { x: x + 12, y: y - 4 }, shorten(name, 18)),
    svg('text', { x: x + 12, y: y + 13 }, capital(about)));
}

function drawing(focus, room) {
  const all = graphOf(state.objects);
  const nodes = focus ? around(all, focus) : all;
  if (!nodes.length) return empty('Nothing to draw', focus ? `The project has no object ${focus}.` : 'The project has no objects yet.');
  const placed = arrange(nodes);
  const size = (axis, extent) => placed.reduce((most, node) => Math.max(most, node[axis]), 0) + extent + box.margin;
  const [width, height] = [size('x', box.width), size('y', box.height / 2)];
  const scale = Math.min(1, Math.max(smallestScale, (room - 40) / width));
  return scrolling(svg('svg.lineage', { viewBox: `0 0 ${width} ${height}`, width: width * scale, height: height * scale, role: 'group', 'aria-label': 'Lineage' },
    svg('g', placed.map((node) => node.inputs.map((input) => edge(input, node)))), nodes.map(shape)));
}

export default function lineage({ name, signal }) {
  const choices = [['', 'All objects'], ...state.objects.map((object) => [idOf(object), object.name])];
  return [
    heading('Lineage', 'What reads what, from sources to outputs. A dashed line is a gate.',
      select({ id: 'focus', 'aria-label': 'Show the lineage of', onchange: (event) => go('lineage', event.target.value) }, choices, name)),
    card(null, h('div.row', ['FRESH', 'STALE', 'UNUSABLE', 'UNREACHABLE'].map(badge)), live(signal, () => drawing(name, document.querySelector('main').clientWidth))),
  ];
}
