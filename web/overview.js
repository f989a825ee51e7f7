import {get, repeat} from './api.js';
import {Chart, sampleRates} from './chart.js';
import {el, excuse, faint} from './dom.js';
import {Feed, groupNames, quantitiesOf, unitOf, valueOf} from './feed.js';
import {percent} from './format.js';
import {showHeatMap} from './heatmap.js';
import {link} from './state.js';

/** @typedef {import('./feed.js').Quantity} Quantity */

const FIRST_CHARTS = 12;
const SHARES = ['frontend_bound', 'retiring', 'bad_speculation', 'backend_bound', 'smt_contention'];

/** @param {Context} context */
async function showSamples(context) {
  const {state, status, signal, range} = context;
  const chart = new Chart(context, {title: 'Samples', subtitle: '/s, without idle CPUs'});
  chart.node.classList.add('wide');
  const parameters = {since: status.replay ? null : `${range}s`, idle: 'no', cgroup: state.get('cgroup')};
  const update = async () => chart.show(sampleRates(await get('timeline', parameters, signal)));
  await (status.replay ? update() : repeat(Math.max(2, range / 120), signal, update));
}

/**
 * Each item is the quantities of one chart, of which several are stacked.
 * @param {Context} context
 * @param {Quantity[][]} charted
 * @param {Feed} feed
 */
async function showCounts(context, charted, feed) {
  const cgroup = context.state.get('cgroup') ?? undefined;
  /** @type {Chart[] | undefined} */
  let charts;
  await repeat(feed.step, context.signal, async () => {
    await feed.poll();
    charts ??= charted.map(([first, ...others]) => {
      const {group} = first,
        subtitle = `${unitOf(feed.intervals.at(-1), first)} · ${group}`.replace(/^ · /, '');
      const labels = [first, ...others].map(({name}) => name.replace('topdown_', '').replace('_', ' '));
      const chart = new Chart(
        context,
        others.length ? {title: 'Top-down', subtitle, labels, format: percent} : {title: first.name, subtitle},
      );
      chart.node.classList.toggle('wide', others.length > 0);
      return chart;
    });
    charts.forEach((chart, index) =>
      chart.show(
        feed.intervals.map(interval => {
          const row = interval.groups[charted[index][0].group]?.rows.find(
            (/** @type {Reply} */ one) => one.cgroup === cgroup,
          );
          return {
            start: interval.start,
            end: interval.end,
            coverage: row?.coverage,
            gaps: [...interval.gaps, ...charted[index].flatMap(({name}) => row?.withheld?.[name] ?? []).slice(0, 1)],
            values: charted[index].map(quantity => valueOf(interval, row, quantity)),
          };
        }),
      ),
    );
  });
}

/** @param {Context} context */
export async function showOverview(context) {
  const {root, state, status} = context,
    ofCgroup = state.has('cgroup');
  const groups = groupNames(status, ofCgroup),
    all = groups.flatMap(group => quantitiesOf(status, group));
  const splits = groups
    .map(group =>
      SHARES.flatMap(share => all.filter(quantity => quantity.group === group && quantity.name === `topdown_${share}`)),
    )
    .filter(one => one.length > 1);
  const singles = all
    .filter(quantity => !splits.flat().includes(quantity))
    .sort(
      (a, b) =>
        Number(b.isMetric) - Number(a.isMetric) ||
        Number(a.name.startsWith('topdown')) - Number(b.name.startsWith('topdown')),
    );
  const shown = state.has('all') ? singles : singles.slice(0, FIRST_CHARTS);

  root.append(faint('Drag across any chart for the profile of that time. Grey marks a gap, and amber low coverage.'));
  if (Object.keys(status.samplers).length) await showSamples(context);
  if (!groups.length) {
    root.append(
      excuse(
        'Counters',
        undefined,
        status.replay ? 'A recording has samples, and no counters.' : 'No group counts here. Status has the reasons.',
      ),
    );
    return;
  }
  const heat = el('div', {className: 'wide'});
  root.append(heat);
  await Promise.all([
    showCounts(
      context,
      [...splits, ...shown.map(quantity => [quantity])],
      new Feed(context, {group: groups.join(',')}, ofCgroup ? 24 : undefined),
    ),
    ofCgroup ||
      showHeatMap(
        context,
        all.filter(({group}) => 'cpus' in status.groups[group].target),
        heat,
      ),
  ]);
  heat.hidden = !heat.firstChild;
  if (shown.length < singles.length) root.append(faint(el('a', {href: link({all: 1})}, `Show all ${singles.length}`)));
  if (splits.length) return;
  const lacking = Object.entries(status.groups).find(
    ([name, group]) => name.startsWith('preset-topdown') && group.reason,
  );
  root.append(excuse('Top-down', lacking?.[1], 'Presets=topdown, in [Daemon] or in a group, turns it on.'));
}
