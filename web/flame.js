// Draws the part of a tree that is wide enough to see, so that its size does not matter.
import {percent} from './format.js';
import {flamegraph, select} from './libraries.js';

const LEAST_PIXELS = 2;

/** @typedef {{name: string, value: number, frame: Frame, children: Shown[]}} Shown */

/**
 * @param {Frame} frame
 * @param {number} least
 * @returns {Shown}
 */
function prune(frame, least) {
  const children = [...frame.children.values()]
    .filter(child => child.value >= least)
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .map(child => prune(child, least));
  return {name: frame.name, value: frame.value, frame, children};
}

/**
 * By how much a share of all has grown.
 * @param {{value: number, base: number}} part
 * @param {Frame} root
 */
export function change(part, root) {
  return part.value / root.value - part.base / root.base;
}

/**
 * @param {HTMLElement} holder
 * @param {Frame[]} frames from the root to the one that fills the width
 * @param {{details: HTMLElement, matches: (name: string) => boolean, zoom: (names: string[]) => void}} options
 */
export function drawFlame(holder, frames, {details, matches, zoom}) {
  const [root] = frames,
    top = frames[frames.length - 1],
    width = holder.clientWidth;
  const data = frames
    .slice(0, -1)
    .reduceRight(
      (child, frame) => ({name: frame.name, value: top.value, frame, children: [child]}),
      prune(top, (top.value * LEAST_PIXELS) / width),
    );

  /** @param {{data: Shown}} node */
  const colour = ({data: {frame}}) => {
    if (matches(frame.name)) return '#d98cf0';
    if (root.base) {
      const growth = change(frame, root) / Math.max(frame.value / root.value, frame.base / root.base);
      return `hsl(${growth > 0 ? 5 : 212} ${85 * Math.min(1, 4 * Math.abs(growth))}% ${85 - 20 * Math.abs(growth)}%)`;
    }
    const hash = [...frame.name].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 997, 0);
    return `hsl(${12 + (hash % 36)} 88% ${64 + (hash % 11)}%)`;
  };
  /** @param {{data: Shown}} node */
  const label = ({data: {frame}}) =>
    `${frame.name}: ${percent(frame.value / root.value)}` +
    (root.base ? `, and ${percent(frame.base / root.base)} before` : '');

  const chart = flamegraph()
    .width(width)
    .inverted(true)
    .transitionDuration(0)
    .setDetailsElement(details)
    .setColorMapper(colour)
    .setLabelHandler(label)
    .onClick((/** @type {{ancestors: () => {data: Shown}[]}} */ node) =>
      zoom(
        node
          .ancestors()
          .reverse()
          .slice(1)
          .map(ancestor => ancestor.data.name),
      ),
    );
  holder.replaceChildren();
  select(holder).datum(data).call(chart);
}
