// Parts of a page that follow the server.

import { h, patch } from './dom.js';
import { state, watch } from './live.js';
import { problem } from './widgets.js';

/** Draws again after every poll, and on redraw(). */
export function live(signal, draw) {
  const element = h('div.stack');
  element.redraw = () => patch(element, draw());
  watch(element.redraw, signal);
  return element;
}

/**
 * Loads when what dependsOn returns has changed, or else after every poll, and draws the result or the failure.
 * A poll waits for a load under way, which could otherwise never end; redraw() overtakes it, as does
 * a change made from this tab, and until then what is shown takes no clicks.
 */
export function loaded(signal, { dependsOn, load, draw }) {
  const element = h('div.stack', h('p.loading', 'Loading…'));
  let seen, result, failure, pending;
  let { changes } = state;
  const redraw = () => patch(element, failure ? problem(failure.message) : draw(result));
  async function follow() {
    const now = dependsOn && JSON.stringify(dependsOn());
    if (now && now === seen) return pending || redraw();
    seen = now;
    const loading = (pending = load().then((value) => [value, null], (error) => [result, error]));
    const outcome = await loading;
    if (pending !== loading) return;
    [result, failure] = outcome;
    pending = element.ariaBusy = null;
    if ([0, 401, 429].includes(failure?.status)) { // these pass, and the banner tells of them
      seen = null;
      if (result) failure = null;
    }
    redraw();
  }
  element.redraw = () => {
    follow();
    element.ariaBusy = pending && 'true';
  };
  watch(() => {
    if (changes !== state.changes) element.redraw();
    else if (!pending) follow();
    ({ changes } = state);
  }, signal);
  return element;
}
