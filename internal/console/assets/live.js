// What the server last said, kept up to date while the tab is visible.

import { get, post } from './api.js';

/** changes counts those made from this tab that are no jobs. */
export const state = { server: {}, objects: [], jobs: [], changes: 0, failure: null, loaded: false };

const watchers = new Set();
let recorded = [];
let checked = new Map();
let timer;
let asked = 0;
let answered = 0;

/** An output may be named as an object is. */
export const idOf = (object) => (object.kind === 'output' ? 'output/' : '') + object.name;

export const objectNamed = (id) => state.objects.find((object) => idOf(object) === id);

export const runningJobs = () => state.jobs.filter((job) => job.state === 'running');

/** Differs once anything may have been written to the mart. */
export const activity = () => [state.changes, state.jobs.map((job) => job.id + job.state), state.objects.map((object) => [object.last_refresh, object.last_error])];

/** Calls back now and after every poll, until the signal ends it. */
export function watch(watcher, signal) {
  if (signal?.aborted) return;
  watchers.add(watcher);
  signal?.addEventListener('abort', () => watchers.delete(watcher));
  watcher();
}

export async function poll() {
  const turn = ++asked;
  const [answers, failure] = await Promise.all(['server', 'overview', 'jobs'].map(get)).then((all) => [all, null], (error) => [null, error]);
  if (turn < answered) return;
  answered = turn;
  state.failure = failure;
  if (answers) {
    [state.server, recorded, state.jobs] = answers;
    state.loaded = true;
    // What the sources said holds until the object's record changes.
    state.objects = recorded.map((object) => ({ ...object, ...(checked.size && checked.get(JSON.stringify(object))) }));
  }
  clearTimeout(timer);
  timer = setTimeout(() => document.hidden || poll(), runningJobs().length ? 700 : 2500);
  for (const watcher of [...watchers]) watcher();
}

/** Asks the sources of these objects, or of all, what a refresh would find. */
export async function checkSources(names) {
  await poll();
  const before = new Map(recorded.map((object) => [idOf(object), JSON.stringify(object)]));
  const found = await post('status', { names });
  if (!names) checked = new Map();
  for (const object of found) {
    const { status, reason, inputs, capture } = object;
    checked.set(before.get(idOf(object)), { status, reason, inputs, capture });
  }
  await poll();
  return found;
}

document.addEventListener('visibilitychange', () => document.hidden || poll());
