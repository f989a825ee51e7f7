// Folded stacks as a tree of frames.

/**
 * @param {string} name
 * @returns {Frame}
 */
export function makeFrame(name) {
  return {name, value: 0, base: 0, children: new Map()};
}

/**
 * @param {Frame} root
 * @param {string} folded
 * @param {'value' | 'base'} member
 */
export function addStacks(root, folded, member) {
  for (const line of folded.split('\n')) {
    const space = line.lastIndexOf(' '),
      weight = Number(line.slice(space + 1));
    if (space < 0) continue;
    let frame = root;
    root[member] += weight;
    for (const name of line.slice(0, space).split(';')) {
      let child = frame.children.get(name);
      if (!child) frame.children.set(name, (child = makeFrame(name)));
      child[member] += weight;
      frame = child;
    }
  }
}

/**
 * The frames from the root down those names, as far as they lead.
 * @param {Frame} root
 * @param {string[]} names
 */
export function follow(root, names) {
  const frames = [root];
  for (const name of names) {
    const next = frames[frames.length - 1].children.get(name);
    if (!next?.value) break;
    frames.push(next);
  }
  return frames;
}

/**
 * The weight of the stacks that have such a frame.
 * @param {Frame} frame
 * @param {(name: string) => boolean} matches
 * @returns {number}
 */
export function weightOf(frame, matches) {
  let sum = 0;
  for (const child of frame.children.values()) sum += matches(child.name) ? child.value : weightOf(child, matches);
  return sum;
}

/**
 * Each function's own weight, and the way to its heaviest frame.
 * @param {Frame} root
 */
export function ownWeights(root) {
  /** @type {Map<string, {name: string, value: number, base: number, heaviest: number, path: string[]}>} */
  const functions = new Map();
  /** @type {string[]} */
  const path = [];
  const visit = (/** @type {Frame} */ frame) => {
    let {value, base} = frame;
    path.push(frame.name);
    for (const child of frame.children.values()) {
      value -= child.value;
      base -= child.base;
      visit(child);
    }
    if (value > 0 || base > 0) {
      const entry = functions.get(frame.name) ?? {name: frame.name, value: 0, base: 0, heaviest: 0, path: []};
      entry.value += value;
      entry.base += base;
      if (frame.value > entry.heaviest) Object.assign(entry, {heaviest: frame.value, path: path.slice()});
      functions.set(frame.name, entry);
    }
    path.pop();
  };
  root.children.forEach(visit);
  return [...functions.values()];
}
