// Asks a cube a view's question, and names the parts of the answer.

import { list } from '../api.js';

export async function membersOf(view, level, where, top) {
  return (await list('cube', { name: view.name, members: level, where, top })).rows.map(([member]) => member);
}

/**
 * Returns the listed table, its lines and its groups of columns. A line's summed is how many of the last
 * levels it sums over. A group holds each measure, for the pivot's member in its pairs or else in total.
 */
export async function answer(view) {
  const { name, by, pivot, measures, totals, sort } = view;
  const where = view.where();
  const [table, members] = await Promise.all([
    list('cube', { name, by, pivot, measures, totals, where, sort: sort ? [sort] : [] }),
    pivot ? membersOf(view, pivot, where) : [],
  ]);
  const groups = members.map((member) => ({ pairs: [[pivot, member]] }));
  if (totals || !groups.length) groups.push({ pairs: [] });
  const end = table.levels + groups.length * measures.length;
  if (end + Number(totals) !== table.columns.length) throw Object.assign(new Error('The cube changed while it was read.'), { status: 409 });
  const lines = table.rows.map((row) => {
    const summed = totals ? Number(row.at(-1)) : 0;
    return { summed, pairs: by.slice(0, by.length - summed).map((level, i) => [level, row[i]]), values: row.slice(table.levels, end) };
  });
  return { table, lines, groups };
}
