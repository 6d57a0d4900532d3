// What the explorer shows of a cube. It lives in the address, so it can be bookmarked and gone back to.

import { href } from '../route.js';

/** How the server spells the member of facts that have none. */
export const unknown = '(unknown)';

export const memberText = (member) => (member === '' ? '(empty)' : member ?? unknown);

export class View {
  constructor(name, { dimensions, measures }, query) {
    this.name = name;
    this.dimensions = dimensions ?? [];
    this.allMeasures = measures;
    const chosen = query.size > 0;
    this.pivot = query.get('pivot') ?? '';
    this.by = (chosen ? query.getAll('by') : this.levels.slice(0, 1)).filter((level) => level !== this.pivot);
    this.measures = query.has('measure') ? query.getAll('measure') : measures;
    this.totals = !chosen || query.has('totals');
    this.sort = query.get('sort') ?? '';
    // A filter is [level, member]. Those on one level add members.
    this.filters = query.getAll('where').map((filter) => filter.split(/=(.*)/s, 2));
  }

  get levels() {
    return this.dimensions.flatMap((dimension) => dimension.levels);
  }

  /** The next level of the same dimension, if any. */
  finer(level) {
    const { levels = [] } = this.dimensions.find((dimension) => dimension.levels.includes(level)) ?? {};
    return levels[levels.indexOf(level) + 1];
  }

  /** The filters, narrowed to just these pairs of a level and a member. */
  narrowed(pairs) {
    return [...this.filters.filter(([level]) => !pairs.some(([other]) => other === level)), ...pairs.map(([level, member]) => [level, member ?? unknown])];
  }

  where(pairs = []) {
    return this.narrowed(pairs).map((filter) => filter.join('='));
  }

  /** The address of this view with some changes. */
  href(changes) {
    const { by, pivot, measures, totals, sort, filters } = { ...this, ...changes };
    const rows = [...new Set(by)].filter((level) => level !== pivot);
    const sorts = [...rows, ...measures].includes(sort.replace(/:\w+$/, ''));
    return href('cubes', this.name, { by: rows, pivot, measure: measures, totals, sort: sorts && sort, where: filters.map((filter) => filter.join('=')) });
  }

  go(changes) {
    location.hash = this.href(changes);
  }

  /** The address that looks into the last of these members, or null if it has no finer level. */
  drillDown(pairs) {
    const [level] = pairs.at(-1);
    return this.finer(level) ? this.href({ filters: this.narrowed(pairs), ...this.replacing(level, this.finer(level)) }) : null;
  }

  /** Drops a level's filters, and shows it again where its finer level is shown. */
  drillUp(level) {
    const shown = [...this.by, this.pivot].includes(level);
    this.go({ filters: this.filters.filter(([other]) => other !== level), ...(!shown && this.replacing(this.finer(level), level)) });
  }

  replacing(level, other) {
    return { by: this.by.map((one) => (one === level ? other : one)), pivot: this.pivot === level ? other : this.pivot };
  }
}
