// The HTTP API. A failure is an Error whose status is the answer's, or 0 if there was none.

const failure = (message, status) => Object.assign(new Error(message), { status });

async function send(method, path, body, accept = 'application/json') {
  let response;
  try {
    const headers = { Accept: accept, 'Content-Type': 'application/json', 'Tidemark-User': 'console' };
    response = await fetch(`api/v1/${path}`, { method, headers, body: body && JSON.stringify(body) });
  } catch {
    throw failure('The server cannot be reached.', 0);
  }
  if (response.ok) return response;
  const refusal = await response.json().catch(() => ({}));
  throw failure(refusal.error ?? `The server answered with status ${response.status}.`, response.status);
}

export const get = async (path) => (await send('GET', path)).json();

export const post = async (operation, request = {}) => (await send('POST', operation, request)).json();

export const cancel = (job) => send('DELETE', `jobs/${job.id}`);

/** Lists rows as {columns, levels, rows}. The stream gives each value as text or null, so no number is rounded. */
export async function list(operation, request) {
  const text = await (await send('POST', operation, request, 'application/x-ndjson')).text();
  const events = text.trimEnd().split('\n').map((line) => JSON.parse(line));
  const end = events.pop();
  if (end.error || !end.done) throw failure(end.error ?? 'The answer was cut short.', 422);
  const { columns = [], levels = 0 } = events.shift() ?? {};
  return { columns, levels, rows: events.map((event) => event.row) };
}

/** Returns a job once it has ended. It polls, since a browser has few connections to hold open. */
export async function ended(job) {
  for (let pause = 50; job.state === 'running'; pause = Math.min(pause * 1.5, 1000)) {
    await new Promise((resolve) => setTimeout(resolve, pause));
    job = await get(`jobs/${job.id}`);
  }
  return job;
}
