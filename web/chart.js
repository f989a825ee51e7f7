// Charts over time. A drag across any of them opens the profile of that window.
import {el} from './dom.js';
import {clock, short} from './format.js';
import {uPlot} from './libraries.js';
import {showProfile} from './state.js';

export const COLOURS = ['#3d8bdb', '#3fa56b', '#d9564d', '#e0a030', '#9a6fd6', '#8792a5'];
const AXIS = {stroke: '#8792a5', grid: {stroke: '#8792a526', width: 1}, ticks: {show: false}, font: '11px system-ui'};
const FULL_COVERAGE = 0.99;
const HOLE_SECONDS = 0.99;

/**
 * @typedef {object} Look
 * @property {string} title
 * @property {string} [subtitle]
 * @property {string[]} [labels] of stacked series
 * @property {(value: number | null) => string} [format]
 * @property {number} [height]
 * @property {Node[]} [controls]
 * @property {Span} [marked]
 * @property {Partial<import('uplot').Options>} [options]
 */

export class Chart {
  /** @type {Point[]} */
  points = [];

  /**
   * @param {Context} context
   * @param {Look} look
   * @param {HTMLElement} parent
   */
  constructor(context, look, parent = context.root) {
    this.look = look;
    this.reading = el('span', {className: 'reading'});
    const holder = el('div', {role: 'img', ariaLabel: `${look.title} over time`});
    const peak = el(
      'button',
      {className: 'plain faint', onclick: () => this.showPeak(), title: 'Show the profile of the highest point'},
      'peak',
    );
    this.node = el(
      'section',
      {className: 'chart'},
      el(
        'div',
        {className: 'title'},
        el('h2', {}, `${look.title} `, el('small', {}, look.subtitle)),
        this.reading,
        ...(look.controls ?? [peak]),
      ),
      holder,
    );
    parent.append(this.node);

    const height = look.height ?? 130;
    this.plot = new uPlot({width: holder.clientWidth, height, ...this.options(), ...look.options}, [[]], holder);
    const observer = new ResizeObserver(() => this.plot.setSize({width: holder.clientWidth, height}));
    observer.observe(holder);
    this.listenForDrags();
    context.signal.addEventListener('abort', () => {
      observer.disconnect();
      this.plot.destroy();
    });
  }

  /** @returns {Partial<import('uplot').Options> & {series: import('uplot').Series[]}} */
  options() {
    const format = this.look.format ?? short,
      stacked = this.look.labels;
    const series = (stacked ?? ['']).map((_, index) => ({
      stroke: COLOURS[index],
      fill: COLOURS[index] + (stacked ? '' : '30'),
      width: stacked ? 0 : 1.5,
      paths: uPlot.paths.stepped?.({align: 1}),
      points: {show: false},
    }));
    return {
      legend: {show: false},
      padding: [8, 24, 0, 0],
      cursor: {y: false, drag: {x: false}, points: {show: false}},
      scales: {y: {range: (_, least, most) => [Math.min(0, least), stacked ? 1 : most * 1.1 || 1]}},
      axes: [
        {...AXIS, size: 24, space: 90, values: (_, ticks) => ticks.map(tick => (tick % 1 ? '' : clock(tick)))},
        {...AXIS, size: 52, values: (_, ticks) => ticks.map(format)},
      ],
      series: [{}, ...series.reverse()],
      hooks: {draw: [() => this.draw()], setCursor: [() => this.read()]},
    };
  }

  /** @param {Point[]} points */
  show(points) {
    if (this.dragging) return;
    this.points = points;
    const width = this.look.labels?.length ?? 1;
    /** @type {number[]} */
    const times = [];
    /** @type {(number | null)[][]} */
    const columns = Array.from({length: width}, () => []);
    /** @type {(time: number, values: (number | null)[]) => void} */
    const add = (time, values) => {
      let sum = 0;
      times.push(time);
      columns.forEach((column, index) => column.push(values[index] == null ? null : (sum += values[index])));
    };
    // A value holds from its start to its end. What is not followed by one at once is followed by a hole.
    points.forEach((point, index) => {
      const next = points[index + 1];
      add(point.start, point.values);
      if (next && next.start - point.end < 0.002 && next.values[0] != null) return;
      const sliver = Math.min(0.001, (point.end - point.start) / 100);
      add(point.end - sliver, point.values);
      add(point.end - sliver / 2, []);
    });
    this.plot.setData([times, ...columns.reverse()]);
    this.read();
  }

  /**
   * @param {Span} span
   * @param {string} colour
   * @param {number} top in the canvas's pixels
   * @param {number} height
   */
  shade({start, end}, colour, top = this.plot.bbox.top, height = this.plot.bbox.height) {
    const {ctx, bbox} = this.plot;
    const [left, right] = [start, end].map(time =>
      Math.round(Math.max(bbox.left, Math.min(bbox.left + bbox.width, this.plot.valToPos(time, 'x', true)))),
    );
    ctx.fillStyle = colour;
    ctx.fillRect(left, top, right - left, height);
  }

  draw() {
    this.plot.ctx.save();
    for (const point of this.points) {
      if (point.gaps?.length) this.shade(point, '#8792a555');
      else if ((point.coverage ?? 1) < FULL_COVERAGE) this.shade(point, '#e0a03040');
    }
    if (this.look.marked) this.shade(this.look.marked, '#4a90e244');
    this.plot.ctx.restore();
  }

  /** The point under the pointer. */
  pointed() {
    const left = this.plot?.cursor.left ?? -1,
      time = left < 0 ? NaN : this.plot.posToVal(left, 'x');
    return this.points.find(point => point.start <= time && time <= point.end);
  }

  read() {
    const point = this.pointed() ?? this.points.at(-1),
      format = this.look.format ?? short;
    const values = (this.look.labels ?? ['']).flatMap((label, index) => {
      const swatch = el('span', {className: 'swatch', hidden: !label});
      swatch.style.background = COLOURS[index];
      return [swatch, `${label} ${format(point?.values[index] ?? null)}`];
    });
    const coverage = point?.coverage ?? 1;
    const doubts = [...(point?.gaps ?? []), coverage < FULL_COVERAGE && `${Math.floor(100 * coverage)}% coverage`];
    this.reading.replaceChildren(...values, el('span', {className: 'doubt'}, ` ${doubts.filter(Boolean).join(', ')}`));
  }

  showPeak() {
    const height = (/** @type {Point} */ point) => point.values[0] ?? -Infinity;
    if (this.points.length) showProfile(this.points.reduce((a, b) => (height(b) > height(a) ? b : a)));
  }

  /** uPlot's own selection follows a mouse, and no finger. */
  listenForDrags() {
    const {over} = this.plot;
    let origin = 0;
    const place = (/** @type {PointerEvent} */ event) =>
      Math.max(0, Math.min(over.clientWidth, event.clientX - over.getBoundingClientRect().left));
    const select = (/** @type {number} */ other) =>
      this.plot.setSelect({
        left: Math.min(origin, other),
        width: Math.abs(origin - other),
        top: 0,
        height: over.clientHeight,
      });
    over.onpointerdown = event => {
      this.dragging = true;
      origin = place(event);
      over.setPointerCapture(event.pointerId);
    };
    over.onpointermove = event => this.dragging && select(place(event));
    over.onpointerup = event => {
      const [start, end] = [origin, place(event)].sort((a, b) => a - b).map(left => this.plot.posToVal(left, 'x'));
      if (this.dragging && this.points.length && Math.abs(origin - place(event)) > 3) showProfile({start, end});
    };
    over.onlostpointercapture = () => {
      this.dragging = false;
      select(origin);
    };
  }
}

/**
 * @param {Reply} timeline
 * @returns {Point[]}
 */
export function sampleRates(timeline) {
  /** @type {Reply[]} */
  const slices = timeline.slices;
  /** @type {Point[]} */
  const points = [];
  const markHoleUntil = (/** @type {number} */ end) => {
    const start = points.at(-1)?.end ?? end;
    if (end - start > HOLE_SECONDS) points.push({start, end, values: [null], gaps: ['no samples']});
  };
  // A sliver at either end would read as a spike.
  for (const {start, end, samples} of slices.filter(slice => slices.length < 3 || slice.end - slice.start > 0.3)) {
    markHoleUntil(start);
    points.push({start, end, values: [samples / (end - start)]});
  }
  markHoleUntil(timeline.end);
  return points;
}
