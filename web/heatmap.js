// One quantity for each CPU over time.
import {get, repeat} from './api.js';
import {Chart} from './chart.js';
import {picker} from './dom.js';
import {Feed, unitOf, valueOf} from './feed.js';
import {short} from './format.js';
import {go} from './state.js';

/** @typedef {import('./feed.js').Quantity} Quantity */

class HeatMap extends Chart {
  /** @type {Reply[]} */
  cpus = [];
  /** @type {number[][]} */
  coverages = [];
  most = 0;
  unit = '';

  draw() {
    const {top, height} = this.plot.bbox,
      edge = (/** @type {number} */ row) => Math.round(top + (height * row) / this.cpus.length);
    this.plot.ctx.save();
    this.points.forEach((point, column) =>
      point.values.forEach((value, row) => {
        const share = Math.sqrt(Math.max(value ?? 0, 0) / (this.most || 1)),
          thickness = edge(row + 1) - edge(row);
        const colour = value == null ? '#8792a555' : `hsl(${45 - 45 * share} 90% 52% / ${0.08 + 0.92 * share})`;
        // Where the coverage is low, so much of the cell stays empty.
        this.shade(
          {start: point.start, end: point.start + (point.end - point.start) * this.coverages[column][row]},
          colour,
          edge(row),
          thickness - Number(thickness > 5),
        );
      }),
    );
    this.plot.ctx.restore();
  }

  read() {
    const row = Math.floor(((this.plot.cursor.top ?? -1) / this.plot.over.clientHeight) * this.cpus.length);
    const cpu = this.cpus[row],
      point = this.pointed();
    this.reading.textContent =
      cpu && point
        ? `CPU ${cpu.cpu}, socket ${cpu.socket}, core ${cpu.core}: ${short(point.values[row])} ${this.unit}`
        : `red is ${short(this.most)} ${this.unit}`;
  }
}

/**
 * @param {Context} context
 * @param {Quantity[]} quantities
 * @param {HTMLElement} parent
 */
export async function showHeatMap(context, quantities, parent) {
  const key = (/** @type {Quantity} */ quantity) => `${quantity.group}/${quantity.name}`;
  const chosen =
    quantities.find(quantity => key(quantity) === context.state.get('heat')) ??
    quantities.find(quantity => quantity.name === 'ipc') ??
    quantities.find(quantity => !quantity.isMetric);
  if (!chosen) return;
  /** @type {Reply[]} */
  const cpus = (await get('topology', {}, context.signal)).cpus;
  cpus.sort((a, b) => a.socket - b.socket || (a.die ?? 0) - (b.die ?? 0) || a.core - b.core || a.cpu - b.cpu);

  const choices = quantities.map(quantity => [key(quantity), quantity.name]);
  const map = new HeatMap(
    context,
    {
      title: 'CPUs',
      subtitle: 'by socket and core',
      height: 32 + Math.max(cpus.length, Math.min(22 * cpus.length, 256)),
      controls: [picker('Show', choices, key(chosen), heat => go({heat}))],
    },
    parent,
  );
  map.cpus = cpus;
  map.plot.setSeries(1, {show: false});
  Object.assign(map.plot.scales.y, {range: () => [0, cpus.length]});
  const stride = Math.ceil(cpus.length / 12),
    labelled = cpus.map((_, row) => row).filter(row => row % stride === 0);
  Object.assign(map.plot.axes[1], {
    splits: () => labelled.map(row => cpus.length - row - 0.5),
    grid: {show: false},
    values: () => labelled.map(row => `cpu ${cpus[row].cpu}`),
  });

  const feed = new Feed(context, {by: 'cpu', group: chosen.group}, cpus.length > 64 ? 60 : undefined);
  await repeat(feed.step, context.signal, async () => {
    await feed.poll();
    const rows = feed.intervals.map(interval => {
      const byCpu = new Map(interval.groups[chosen.group]?.rows.map((/** @type {Reply} */ row) => [row.cpu, row]));
      return cpus.map(({cpu}) => /** @type {Reply | undefined} */ (byCpu.get(cpu)));
    });
    const points = feed.intervals.map((interval, index) => ({
      start: interval.start,
      end: interval.end,
      values: rows[index].map(row => valueOf(interval, row, chosen)),
    }));
    map.coverages = rows.map(column => column.map(row => row?.coverage || 1));
    map.most = points.reduce((most, point) => Math.max(most, ...point.values.map(Number)), 0);
    map.unit = unitOf(feed.intervals.at(-1), chosen);
    map.show(points);
  });
}
