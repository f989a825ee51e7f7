// Shows the view that the address names.
import {get, hasToken, Refusal, takeToken} from './api.js';
import {showBranches} from './branches.js';
import {card, el, faint, picker, refill} from './dom.js';
import {clock, fileName} from './format.js';
import {showMemory} from './memory.js';
import {showOverview} from './overview.js';
import {showProfile} from './profile.js';
import {currentState, go, link} from './state.js';
import {showStatus} from './status.js';
import {showUnits} from './units.js';

const VIEWS = new Map([
  ['overview', {title: 'Overview', show: showOverview}],
  ['units', {title: 'Units', show: showUnits}],
  ['profile', {title: 'Profile', show: showProfile, namesCode: true}],
  ['branches', {title: 'Branches', show: showBranches, namesCode: true}],
  ['memory', {title: 'Memory', show: showMemory, namesCode: true}],
  ['status', {title: 'Status', show: showStatus}],
]);
const RANGES = [
  ['120', '2 min'],
  ['600', '10 min'],
  ['3600', '1 h'],
  ['86400', '24 h'],
];
const THEMES = [['', 'auto'], ['light'], ['dark']];

const find = (/** @type {string} */ selector) => /** @type {HTMLElement} */ (document.querySelector(selector));
let showing = new AbortController();

/** @param {string} theme */
function setTheme(theme) {
  localStorage.setItem('theme', theme);
  document.documentElement.dataset.theme = theme;
}

/** @param {Context} context */
function showTools({state, status, range}) {
  const cgroup = state.get('cgroup'),
    from = state.get('from');
  find('#host').textContent = status.replay ? 'recording' : status.host;
  refill(
    find('#tools'),
    ...[
      cgroup &&
        el(
          'button',
          {title: `Stop narrowing to ${cgroup}`, onclick: () => go({cgroup: null})},
          `${fileName(cgroup)} ✕`,
        ),
      from &&
        el(
          'button',
          {title: 'Forget this window', onclick: () => go({from: null, to: null})},
          `${clock(Number(from))} to ${clock(Number(state.get('to')))} ✕`,
        ),
      !status.replay && picker('Last', RANGES, String(range), seconds => go({range: seconds, from: null, to: null})),
      picker('Theme', THEMES, localStorage.getItem('theme'), setTheme),
    ].filter(tool => tool instanceof Node),
  );
}

function askForToken() {
  const input = el('input', {
    type: 'text',
    autocomplete: 'off',
    ariaLabel: 'Token',
    placeholder: 'Token',
    required: true,
  });
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    sessionStorage.setItem('token', input.value.trim().replace(/^.*#token=|[^!-~]/g, ''));
    show();
  };
  return card(
    hasToken() ? 'The daemon does not take this token' : 'This view needs the token',
    [],
    faint('Open the link that "perfstatctl web" prints, or paste it here.'),
    el('form', {onsubmit: submit}, input, ' ', el('button', {}, 'Use it')),
  );
}

async function show() {
  takeToken();
  showing.abort();
  const {signal} = (showing = new AbortController()),
    state = currentState(),
    root = find('main');
  const focused = document.activeElement?.id,
    name = VIEWS.has(state.get('view') ?? '') ? state.get('view') : 'overview';
  const view = VIEWS.get(name ?? '');
  // A view may note changes in the address, so each link is made when it is followed.
  refill(
    find('nav'),
    ...[...VIEWS].map(([key, {title}]) =>
      el(
        'a',
        {
          id: `view ${key}`,
          href: link({view: key}),
          ariaCurrent: key === name ? 'page' : null,
          onclick: (/** @type {{target: HTMLAnchorElement}} */ event) => void (event.target.href = link({view: key})),
        },
        title,
      ),
    ),
  );
  find('#trouble').hidden = true;
  root.ariaBusy = 'true';
  try {
    const status = await get('status', {}, signal);
    const context = {
      root,
      state,
      status,
      signal,
      range: Number(state.get('range')) > 0 ? Number(state.get('range')) : 120,
    };
    document.title = `${view?.title} · ${status.host} · perfstatd`;
    showTools(context);
    root.replaceChildren();
    if (view?.namesCode && !hasToken()) root.append(askForToken());
    else await view?.show(context);
    if (focused) document.getElementById(focused)?.focus();
  } catch (error) {
    if (signal.aborted) return;
    root.replaceChildren(
      error instanceof Refusal && error.status === 401
        ? askForToken()
        : card(
            'This cannot be shown',
            [],
            el('p', {className: 'failed'}, /** @type {Error} */ (error).message),
            el('button', {onclick: show}, 'Try again'),
          ),
    );
  }
  root.ariaBusy = 'false';
}

document.documentElement.dataset.theme = localStorage.getItem('theme') ?? '';
addEventListener('hashchange', show);
show();
