// Numbers, times and names as people read them.

/** Groups the digits of a number, or of its text, and rounds nothing. */
export const number = (value) => String(value).replace(/^-?\d{4,}/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ','));

export const count = (n, one, many = `${one}s`) => `${number(n)} ${n === 1 ? one : many}`;

export function seconds(s) {
  if (s < 1) return `${Math.round(s * 1000)} ms`;
  return s < 120 ? `${s.toFixed(1)} s` : `${Math.round(s / 60)} min`;
}

const calendar = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'long' });
const relative = new Intl.RelativeTimeFormat('en');

export const moment = (time) => calendar.format(new Date(time));

export function fromNow(time) {
  const ahead = (new Date(time) - Date.now()) / 1000;
  const [unit, length] = [['day', 86400], ['hour', 3600], ['minute', 60]].find(([, length]) => Math.abs(ahead) >= length) ?? ['second', 1];
  return Math.abs(ahead) < 1 ? 'now' : relative.format(Math.round(ahead / length), unit);
}

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1).toLowerCase();

export const shorten = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

export const isNumeric = (column) => /^(U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(.*\))$/i.test(column.type);

export const kindOf = (object) => object.role ?? object.kind;

export const modeOf = (object) => [object.mode, object.refresh, object.history && 'history'].filter(Boolean).join(' · ');

export function changes(load) {
  const parts = ['inserted', 'updated', 'deleted'].filter((what) => load[what]).map((what) => `${number(load[what])} ${what}`);
  return parts.join(', ') || 'no changes';
}

/** Adds up the objects of a batch. */
export const summed = (loads) =>
  Object.fromEntries(['inserted', 'updated', 'deleted'].map((what) => [what, (loads ?? []).reduce((sum, load) => sum + load[what], 0)]));
