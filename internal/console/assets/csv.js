// Listed rows as a CSV download.

import { h } from './dom.js';
import { isNumeric } from './format.js';

/** An apostrophe keeps a spreadsheet from running text as a formula. */
const text = (value) => `"${(/^(\s*[-=+@＝＋－＠]|[\t\r\n])/.test(value) ? `'${value}` : value).replaceAll('"', '""')}"`;

export function downloadCSV(name, { columns, rows }) {
  const cell = (value, i) => (value === null ? '' : isNumeric(columns[i]) && /^-?\d/.test(value) ? value : text(value));
  const lines = [columns.map((column) => text(column.name)), ...rows.map((row) => row.map(cell))];
  const byteOrderMark = '\ufeff'; // by which Excel knows UTF-8
  const url = URL.createObjectURL(new Blob([byteOrderMark, lines.map((cells) => `${cells.join(',')}\r\n`).join('')], { type: 'text/csv' }));
  h('a', { href: url, download: `${name}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}
