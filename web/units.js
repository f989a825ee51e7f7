import {repeat} from './api.js';
import {card, el, excuse, faint, picker, refill, table} from './dom.js';
import {Feed, groupNames, quantitiesOf, unitOf, valueOf} from './feed.js';
import {percent, short} from './format.js';
import {currentState, go, link, note} from './state.js';

const PAGE_ROWS = 100;
const SVG = 'http://www.w3.org/2000/svg';

/** @param {(number | null)[]} values */
function sparkline(values) {
  const most = Math.max(...values.map(Number)) || 1,
    step = 120 / Math.max(values.length - 1, 1);
  const svg = document.createElementNS(SVG, 'svg'),
    path = document.createElementNS(SVG, 'path');
  path.setAttribute(
    'd',
    values
      .map((value, index) =>
        value == null
          ? ''
          : `${values[index - 1] == null ? 'M' : 'L'}${(index * step).toFixed(1)} ${(19 - (18 * value) / most).toFixed(1)}`,
      )
      .join(''),
  );
  for (const [name, value] of [
    ['class', 'spark'],
    ['width', '120'],
    ['height', '20'],
    ['aria-hidden', 'true'],
  ]) {
    svg.setAttribute(name, value);
  }
  svg.append(path);
  return svg;
}

/** @param {Reply} row */
function nameOf(row) {
  const name = row.pod_uid ? `pod ${row.pod_uid}` : (row.unit ?? row.cgroup);
  if (!row.cgroup.startsWith('/')) return el('span', {className: 'disabled'}, name);
  return el('a', {id: row.cgroup, title: row.cgroup, href: link({view: 'overview', cgroup: row.cgroup})}, name);
}

/** @param {Context} context */
export async function showUnits(context) {
  const {root, state, status, signal} = context,
    groups = groupNames(status, true);
  const group = groups.find(name => name === state.get('group')) ?? groups[0];
  if (!group) {
    root.append(
      excuse(
        'Units',
        Object.values(status.groups).find(one => one.target.cgroups),
        status.replay
          ? 'A recording has no counters for units.'
          : 'No group has Cgroups=. Presets=units counts every service and pod.',
      ),
    );
    return;
  }
  const quantities = quantitiesOf(status, group).sort((a, b) => Number(a.isMetric) - Number(b.isMetric));
  const feed = new Feed(context, {group}, 24),
    body = el('div', {className: 'units'});
  let limit = PAGE_ROWS;

  const draw = () => {
    const order = quantities.find(({name}) => name === currentState().get('sort')) ?? quantities[0];
    const last = feed.intervals.at(-1) ?? {groups: {}, units: {}};
    const history = feed.intervals.map(
      interval =>
        (interval.byCgroup ??= new Map(
          interval.groups[group]?.rows.map((/** @type {Reply} */ row) => [row.cgroup, row]),
        )),
    );
    /** @type {Reply[]} */
    const rows = (last.groups[group]?.rows ?? [])
      .filter((/** @type {Reply} */ row) => row.cgroup.includes(find.value))
      .sort(
        (/** @type {Reply} */ a, /** @type {Reply} */ b) =>
          (valueOf(last, b, order) ?? -1) - (valueOf(last, a, order) ?? -1) || a.cgroup.localeCompare(b.cgroup),
      );
    refill(
      body,
      el(
        'p',
        {className: 'doubt', hidden: !last.gaps?.includes('paused')},
        'Counting was paused in the last interval.',
      ),
      table(
        [
          {title: 'Unit', cell: nameOf},
          {
            title: `${order.name} over time`,
            cell: row =>
              sparkline(
                feed.intervals.map((interval, index) => valueOf(interval, history[index].get(row.cgroup), order)),
              ),
          },
          ...quantities.map(quantity => ({
            title: el(
              'button',
              {
                className: 'plain',
                id: `sort ${quantity.name}`,
                onclick: () => {
                  note({sort: quantity.name});
                  draw();
                },
              },
              `${quantity.name} ${unitOf(last, quantity)}${quantity === order ? ' ▼' : ''}`,
            ),
            cell: (/** @type {Reply} */ row) => short(valueOf(last, row, quantity)),
            number: true,
            sorted: quantity === order,
          })),
          {title: 'Coverage', cell: row => percent(row.coverage), number: true},
        ],
        rows.slice(0, limit),
      ),
      faint(
        rows.length > limit &&
          el(
            'button',
            {
              id: 'more',
              onclick: () => {
                limit *= 10;
                draw();
              },
            },
            `Show more of ${rows.length}`,
          ),
      ),
    );
  };
  const find = el('input', {
    type: 'search',
    placeholder: 'Find',
    ariaLabel: 'Find a unit',
    value: state.get('find') ?? '',
    oninput: () => {
      note({find: find.value});
      draw();
    },
  });
  root.append(
    card(
      'Units',
      [
        find,
        groups.length > 1 &&
          picker(
            'Group',
            groups.map(name => [name]),
            group,
            name => go({group: name}),
          ),
      ],
      faint('The latest counts. Choose a unit to narrow the other views to it.'),
      body,
    ),
  );
  await repeat(feed.step, signal, async () => {
    await feed.poll();
    draw();
  });
}
