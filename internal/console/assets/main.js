// The frame around the pages: navigation, banners and the theme.

import { showActivity } from './activity.js';
import { closeDialogs } from './dialog.js';
import { h, patch } from './dom.js';
import { poll, state, watch } from './live.js';
import archive from './pages/archive.js';
import criteria from './pages/criteria.js';
import cubes from './pages/cubes.js';
import lineage from './pages/lineage.js';
import log from './pages/log.js';
import objects from './pages/object.js';
import overview from './pages/overview.js';
import schedules from './pages/schedules.js';
import { current } from './route.js';
import { empty } from './widgets.js';

// A page takes {name, query, signal} and returns its content. The signal tells when it is left.
const pages = new Map(Object.entries({ '': overview, lineage, objects, cubes, criteria, schedules, log, archive }));
const missing = () => empty('There is no such page', h('a', { href: '#/' }, 'Go to the overview'));

const main = document.querySelector('main');
const byId = (id) => document.getElementById(id);
let visit;

function showPage() {
  if (!state.loaded) return;
  const route = current();
  const focused = document.activeElement.id;
  const first = !visit;
  visit?.abort();
  visit = new AbortController();
  closeDialogs();
  main.replaceChildren(h('div.stack', (pages.get(route.page) ?? missing)({ ...route, signal: visit.signal })));
  document.title = [route.name, document.querySelector(`nav a[href="#/${CSS.escape(route.page)}"]`)?.text, 'Tidemark'].filter(Boolean).join(' · ');
  for (const link of document.querySelectorAll('nav a')) {
    link.ariaCurrent = link.hash === `#/${route.page === 'objects' ? '' : route.page}` ? 'page' : null;
  }
  if (first) return;
  scrollTo(0, 0);
  ((focused && byId(focused)) || main).focus({ preventScroll: true });
}

function banners() {
  const { failure, server } = state;
  const banner = (tone, title, ...details) => h('div.note', { class: tone }, h('strong', title), ' ', details);
  return [
    failure?.status === 401 && banner('bad', 'You are signed out.', h('a', { href: './' }, 'Sign in again'), ', or open the link that the server printed.'),
    failure && failure.status !== 401 && banner('bad', failure.message, 'What you see may be out of date. Trying again…'),
    server.project_error && banner('warn', 'The project file is broken, so its previous version keeps running.', h('pre', server.project_error)),
    server.read_only && banner('idle', 'Read-only.', 'This token can look at everything, and change nothing.'),
  ];
}

function setTheme(theme) {
  document.documentElement.dataset.theme = localStorage.theme = theme;
  byId('theme').textContent = `Theme: ${theme}`;
}

setTheme(localStorage.theme ?? 'auto');
byId('theme').onclick = () => setTheme({ auto: 'light', light: 'dark' }[localStorage.theme] ?? 'auto');
byId('skip').onclick = () => main.focus();
addEventListener('hashchange', ({ oldURL, newURL }) => {
  // The explorer stays when only its question changes, and with it the focus and the scrolling.
  if (current().page === 'cubes' && oldURL.split('?')[0] === newURL.split('?')[0]) dispatchEvent(new Event('questionchange'));
  else showPage();
});
addEventListener('keydown', (event) => {
  if (event.key !== '/' || event.target.closest('input, textarea, select') || !byId('search')) return;
  event.preventDefault();
  byId('search').focus();
});
watch(() => {
  patch(byId('banners'), banners());
  patch(byId('project'), state.server.project);
  patch(byId('version'), state.server.version);
  if (!visit) showPage();
});
showActivity();
poll();
