// The recent intervals, and the numbers that charts take from their rows.
import {get} from './api.js';

const POINTS = 120;
const SHORTEST_SPAN = 120;

/** @typedef {{group: string, name: string, isMetric: boolean}} Quantity */

export class Feed {
  /** @type {Reply[]} */
  intervals = [];

  /**
   * @param {Context} context
   * @param {Record<string, unknown>} parameters
   * @param {number} points fewer for rows that are many
   */
  constructor(context, parameters, points = POINTS) {
    this.context = context;
    this.parameters = parameters;
    this.points = points;
    const {interval, history} = context.status,
      kept = Math.max(history.intervals * interval, SHORTEST_SPAN);
    this.step = Math.max(interval, Math.min(context.range, kept) / points, 1);
  }

  async poll() {
    const {range, signal} = this.context;
    const last = this.intervals.at(-1);
    const window = last ? {from: last.end} : {since: `${range}s`};
    const {intervals} = await get('intervals', {...this.parameters, ...window, step: `${this.step}s`}, signal);
    const oldest = (intervals.at(-1)?.end ?? 0) - range;
    this.intervals = [...this.intervals, ...intervals]
      .filter(interval => interval.end > oldest)
      .slice(-5 * this.points);
  }
}

/**
 * The names of the groups that have had counts and whose target has that key.
 * @param {Reply} status
 * @param {boolean} ofCgroups
 */
export function groupNames(status, ofCgroups) {
  return Object.keys(status.groups).filter(
    name =>
      'cgroups' in status.groups[name].target === ofCgroups &&
      !['disabled', 'invalid', 'failed'].includes(status.groups[name].state),
  );
}

/**
 * A group's metrics, and then its events.
 * @param {Reply} status
 * @param {string} group
 * @returns {Quantity[]}
 */
export function quantitiesOf(status, group) {
  const {events, metrics} = status.groups[group];
  const counts = (/** @type {string} */ name) => events[name].state !== 'failed';
  return [
    ...Object.keys(metrics)
      .filter(name => metrics[name].every(counts))
      .map(name => ({group, name, isMetric: true})),
    ...Object.keys(events)
      .filter(counts)
      .map(name => ({group, name, isMetric: false})),
  ];
}

/**
 * A metric as it is, a clock in CPUs, and any other count for each second.
 * @param {Reply} interval
 * @param {Reply | undefined} row
 * @param {Quantity} quantity
 * @returns {number | null}
 */
export function valueOf(interval, row, {name, isMetric}) {
  if (isMetric) return row?.metrics[name] ?? null;
  const value = row?.scaled?.[name] ?? row?.counts[name],
    unit = interval.units[name];
  // A cgroup's coverage is of the time that it ran, so nothing tells how much of a pause's span was counted.
  if (value == null || (row?.cgroup && interval.gaps.includes('paused'))) return null;
  return unit?.level ? value : value / (interval.end - interval.start) / (unit?.unit === 'ns' ? 1e9 : 1);
}

/**
 * @param {Reply | undefined} interval
 * @param {Quantity} quantity
 */
export function unitOf(interval, {name, isMetric}) {
  const {unit = '', level = false} = interval?.units[name] ?? {};
  return isMetric ? '' : unit === 'ns' ? 'CPUs' : level ? unit : `${unit}/s`;
}
