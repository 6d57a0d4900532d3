// Starts operations, shows the jobs under way, and tells how they ended.

import { cancel, ended, post } from './api.js';
import { h, patch } from './dom.js';
import { capital, changes, count, summed } from './format.js';
import { checkSources, poll, runningJobs, state, watch } from './live.js';
import { href } from './route.js';
import { button, progress } from './widgets.js';

const noticeMilliseconds = 8000;

/** A notice of a failure stays until it is dismissed. */
export function notify(tone, title, ...details) {
  const dismiss = h('button.quiet', { 'aria-label': 'Dismiss', onclick: () => notice.remove() }, '×');
  const notice = h('div.notice', { class: tone }, h('div', h('strong', title), h('p', details)), dismiss);
  const notices = document.getElementById('notices');
  notices.querySelector('.good')?.remove();
  notices.append(notice);
  if (tone !== 'bad') setTimeout(() => notice.remove(), noticeMilliseconds);
}

/** Runs a long operation to its end. */
export async function work(operation, request) {
  const job = await post(operation, request);
  poll();
  const end = await ended(job);
  await poll();
  if (end.error) throw Object.assign(new Error(end.error), { cancelled: end.state === 'cancelled' });
  return end;
}

/** Tells of the failure of something that nobody waits for. */
export const reported = (title, promise) =>
  promise.catch((error) => (error.cancelled ? notify('warn', `${title} was cancelled`) : notify('bad', `${title} failed`, error.message)));

/** Runs an operation whose result is a batch, or the reports of outputs. */
export function runBatch(title, operation, request) {
  return reported(title, work(operation, request).then(({ state: end, result }) => {
    const parts = Array.isArray(result) ? result : [...(result.objects ?? []), ...(result.outputs ?? [])];
    const errors = parts.filter((part) => part.status === 'failed').slice(0, 3).map((part) => `${part.name}: ${part.error}`);
    const log = result.batch > 0 && [' · ', h('a', { href: href('log', result.batch) }, `Batch ${result.batch}`)];
    if (end === 'succeeded') notify('good', `${title} is done`, result.objects && capital(changes(summed(result.objects))), log);
    else notify('bad', `${title} failed`, errors.join('\n'), log);
  }));
}

/** Makes a quick change, and shows its effect. */
export async function change(operation, request) {
  const result = await post(operation, request);
  state.changes++;
  await poll();
  return result;
}

export async function check(event, names) {
  const { currentTarget: pressed } = event;
  pressed.ariaBusy = true;
  await reported('The check', checkSources(names).then((found) => {
    const behind = found.filter((object) => object.status !== 'FRESH').length;
    notify(behind ? 'warn' : 'good', 'Sources checked', behind ? `${count(behind, 'object is', 'objects are')} not fresh.` : 'Nothing is waiting.');
  }));
  pressed.ariaBusy = null;
}

function subjectOf({ subject }) {
  try {
    const request = JSON.parse(subject);
    return request.names?.join(', ') ?? request.name ?? request.object ?? request.group ?? 'all objects';
  } catch {
    return subject; // a schedule's, or cut short
  }
}

function runningJob(job) {
  const sum = (what) => job.progress.reduce((total, read) => total + read[what], 0);
  return h('div.notice.busy', { 'data-key': job.id },
    h('div', h('strong', `${capital(job.operation.split('/').at(-1))}: ${subjectOf(job)}`), progress({ rows: sum('rows'), total: sum('total') })),
    button('Cancel', () => reported('Cancelling', cancel(job).then(poll))));
}

export function showActivity() {
  const flickers = (job) => job.subject.startsWith('group ') && Date.now() - new Date(job.started_at) < 2000;
  watch(() => patch(document.getElementById('running'), runningJobs().filter((job) => !flickers(job)).map(runningJob)));
}
