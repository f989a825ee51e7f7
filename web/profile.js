import {get, request} from './api.js';
import {Chart, sampleRates} from './chart.js';
import {bar, card, el, excuse, faint, picker, table, toggle} from './dom.js';
import {change, drawFlame} from './flame.js';
import {describe, percent} from './format.js';
import {addStacks, follow, makeFrame, ownWeights, weightOf} from './stacks.js';
import {currentState, go, note, selection} from './state.js';

const TOP_ROWS = 20;

/**
 * @param {Context} context
 * @param {Record<string, unknown>} filters
 */
async function fetchTree(context, filters) {
  const {signal, state} = context,
    root = makeFrame('all');
  const response = await request('profile', {...selection(context), ...filters}, signal);
  const about = JSON.parse(response.headers.get('X-Perfstatd-About') ?? '{}');
  addStacks(root, await response.text(), 'value');
  if (state.has('diff') && root.value) {
    const before = {from: (2 * about.start - about.end).toFixed(6), to: (about.start - 0.001).toFixed(6)};
    addStacks(root, await (await request('profile', {...filters, ...before}, signal)).text(), 'base');
  }
  return {root, about};
}

/**
 * @param {Frame} root
 * @param {(names: string[]) => void} zoom
 */
function listFunctions(root, zoom) {
  const size = (/** @type {{value: number, base: number}} */ row) =>
    root.base ? Math.abs(change(row, root)) : row.value;
  const rows = ownWeights(root)
    .sort((a, b) => size(b) - size(a))
    .slice(0, TOP_ROWS);
  return card(
    root.base ? 'What changed most' : 'Hottest functions',
    [],
    table(
      [
        {
          title: 'Function',
          cell: row =>
            row.value
              ? el(
                  'button',
                  {className: 'plain', title: 'Zoom to its heaviest frame', onclick: () => zoom(row.path)},
                  row.name,
                )
              : row.name,
        },
        ...(root.base
          ? [
              {
                title: 'Change',
                number: true,
                cell: (/** @type {Frame} */ row) => (change(row, root) > 0 ? '+' : '') + percent(change(row, root)),
              },
            ]
          : []),
        {title: 'Own share', number: true, cell: row => bar(percent(row.value / root.value), row.value / root.value)},
      ],
      rows,
    ),
  );
}

/**
 * @param {Context} context
 * @param {Frame} root
 * @param {Reply} about
 */
function showFlame({root: page, state, signal}, root, about) {
  const holder = el('div', {className: 'flame'}),
    details = el('p', {className: 'details'}),
    found = el('span');
  const zoom = (/** @type {string[]} */ names) => {
    note({zoom: names.join(';')});
    draw();
    holder.scrollIntoView({block: 'nearest'});
  };
  const reset = el('button', {onclick: () => zoom([])}, 'Reset zoom');
  const search = el('input', {
    type: 'search',
    placeholder: 'Search',
    ariaLabel: 'Search for a function',
    value: state.get('search') ?? '',
    oninput: () => {
      note({search: search.value});
      draw();
    },
  });
  const draw = () => {
    const wanted = search.value.toLowerCase(),
      frames = follow(root, currentState().get('zoom')?.split(';') ?? []);
    const matches = (/** @type {string} */ name) => wanted !== '' && name.toLowerCase().includes(wanted);
    found.textContent = wanted && `${percent(weightOf(root, matches) / root.value)} match`;
    reset.hidden = frames.length === 1;
    drawFlame(holder, frames, {details, matches, zoom});
  };
  const difference = !state.has('diff')
    ? ''
    : root.base
      ? ' · red has grown since the time before, and blue has shrunk'
      : ' · there are no samples in the time before';
  page.append(
    card('Flame graph', [found, reset, search], faint(describe(about) + difference), details, holder),
    listFunctions(root, zoom),
  );
  draw();
  let width = holder.clientWidth;
  addEventListener('resize', () => width !== holder.clientWidth && (width = holder.clientWidth) && draw(), {signal});
}

/** @param {Context} context */
export async function showProfile(context) {
  const {root: page, state, status, signal} = context;
  const samplers = Object.entries(status.samplers).filter(([, sampler]) => sampler.event);
  if (!samplers.length) {
    page.append(excuse('Profile', Object.values(status.samplers)[0], 'No sampler runs. Presets=profile adds one.'));
    return;
  }
  const filters = {
    [status.replay ? 'event' : 'sampler']: state.get('sampler'),
    cgroup: state.get('cgroup'),
    idle: state.has('idle') ? null : 'no',
  };
  const [{root, about}, timeline] = await Promise.all([fetchTree(context, filters), get('timeline', filters, signal)]);

  const choices = samplers.map(([name, sampler]) => [status.replay ? sampler.event : name]);
  page.append(
    el(
      'div',
      {className: 'controls wide'},
      choices.length > 1 &&
        picker('Sampler', choices, about.sampler ?? about.event, sampler => go({sampler, zoom: null})),
      toggle('Compare with the time before', state.has('diff'), on => go({diff: on ? 1 : null})),
      toggle('Idle CPUs', state.has('idle'), on => go({idle: on ? 1 : null})),
    ),
  );
  const chart = new Chart(context, {
    title: 'Samples',
    subtitle: '/s, of all that is kept; drag to choose a window',
    height: 100,
    marked: {start: about.start, end: about.end},
  });
  chart.node.classList.add('wide');
  chart.show(sampleRates(timeline));
  if (root.value) showFlame(context, root, about);
  else page.append(excuse('Flame graph', undefined, 'There are no samples in this window.'));
}
