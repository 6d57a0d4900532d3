// Modal dialogs. The browser holds the focus in them, and closes them on Escape.

import { h, patch } from './dom.js';
import { button, problem } from './widgets.js';

function open(title, style, content) {
  const dialog = h('dialog', { class: style, 'aria-label': title, onclose: () => dialog.remove() }, h('h2', title), content);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** submit gets the form's data. If it fails, the dialog stays and says why. */
export function ask({ title, content, action, danger, wide, submit }) {
  const failure = h('div');
  const confirm = h('button', { class: danger ? 'danger filled' : 'primary' }, action);
  const cancel = button('Cancel', () => dialog.close());
  async function onsubmit(event) {
    event.preventDefault();
    confirm.disabled = true;
    try {
      await submit(new FormData(event.target));
      dialog.close();
    } catch (error) {
      patch(failure, problem(error.message));
    }
    confirm.disabled = false;
  }
  const dialog = open(title, wide && 'wide', h('form.stack', { onsubmit }, content, failure, h('div.row.end', cancel, confirm)));
}

export function show(title, content, ...actions) {
  const dialog = open(title, 'wide', h('div.stack', content, h('div.row.end', actions, button('Close', () => dialog.close()))));
}

export const closeDialogs = () => document.querySelectorAll('dialog').forEach((dialog) => dialog.close());
