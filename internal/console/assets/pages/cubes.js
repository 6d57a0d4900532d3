// The cube explorer.

import { runBatch } from '../activity.js';
import { post } from '../api.js';
import { answer } from '../cube/answer.js';
import { controls } from '../cube/controls.js';
import { answerChart, answerGrid } from '../cube/grid.js';
import { View } from '../cube/view.js';
import { downloadCSV } from '../csv.js';
import { h } from '../dom.js';
import { objectNamed, state } from '../live.js';
import { live, loaded } from '../region.js';
import { current, go, href } from '../route.js';
import { badge, button, card, command, empty, heading, problem, select, when } from '../widgets.js';

async function load(cube, query) {
  if (!cube.active) return {};
  const view = new View(cube.name, await post('cube/explain', { name: cube.name }), query);
  // The controls stay when a question fails, so that it can be changed.
  return answer(view).then((result) => ({ view, result }), (failure) => (failure.status ? { view, failure } : Promise.reject(failure)));
}

function draw({ view, result, failure }) {
  if (!view) return card(null, empty('This cube has not been built', 'Refresh it to load its facts and dimensions.'));
  if (failure) return [controls(view), problem(failure.message, ' ', h('a', { href: href('cubes', view.name) }, 'Start again'))];
  if (!result.lines.some((line) => !line.summed)) return [controls(view), card(null, empty('No facts match', 'Remove a filter, or refresh the cube.'))];
  return [
    controls(view),
    card(null, answerChart(view, result)),
    card(null, h('div.heading', h('small.muted', 'Choose a member to drill down, or a value to see its facts.'), button('Download CSV', () => downloadCSV(view.name, result.table))),
      answerGrid(view, result)),
  ];
}

export default function cubes({ name, signal }) {
  const all = state.objects.filter((o) => o.kind === 'cube').map((o) => o.name);
  if (!all.length) return [heading('Cubes'), card(null, empty('The project has no cubes', 'Define one under ', h('code', 'cubes'), ' in the project file.'))];
  name ||= all[0];
  if (!all.includes(name)) return empty(`The project has no cube ${name}`, h('a', { href: href('cubes') }, 'Go to the cubes'));
  const cube = () => objectNamed(name) ?? { name, status: 'UNUSABLE' };
  const query = () => current().query;
  const explorer = loaded(signal, { dependsOn: () => [cube().active, cube().last_change, String(query())], load: () => load(cube(), query()), draw });
  addEventListener('questionchange', explorer.redraw, { signal });
  return [
    live(signal, () => heading([name, ' ', badge(cube().status)], ['Last refresh: ', when(cube().last_refresh)],
      all.length > 1 && select({ id: 'cube', 'aria-label': 'Cube', onchange: (event) => go('cubes', event.target.value) }, all, name),
      h('a.button', { href: href('objects', name) }, 'Details'),
      command('Refresh', () => runBatch(`Refresh of ${name}`, 'refresh', { names: [name] }), 'primary'))),
    explorer,
  ];
}
