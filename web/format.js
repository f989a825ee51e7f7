const compact = new Intl.NumberFormat('en', {maximumSignificantDigits: 3});
const whole = new Intl.NumberFormat('en', {maximumFractionDigits: 0});

/** @param {number | null | undefined} value */
export function short(value) {
  if (value == null) return '–';
  const power = Math.max(0, Math.min(4, Math.floor(Math.log10(Math.abs(value)) / 3)));
  return compact.format(value / 1000 ** power) + ['', ' k', ' M', ' G', ' T'][power];
}

/** @param {number | null | undefined} value */
export function count(value) {
  return value == null ? '–' : whole.format(value);
}

/** @param {number | null | undefined} ratio */
export function percent(ratio) {
  return ratio == null ? '–' : `${(100 * ratio).toFixed(1)}%`;
}

/** @param {number} seconds since 1970 */
export function clock(seconds) {
  return new Date(seconds * 1000).toLocaleTimeString([], {hourCycle: 'h23'});
}

/**
 * The window of a report on samples, and what it lacks.
 * @param {Reply} about
 */
export function describe(about) {
  const length = short(about.end - about.start);
  return [
    `${about.event ?? 'Samples'} from ${new Date(about.start * 1000).toLocaleDateString()} ${clock(about.start)}`,
    `${length} s`,
    about.samples != null && `${count(about.samples)} samples`,
    about.lost > 0 && `${count(about.lost)} lost`,
    about.throttled > 0 && `throttled ${count(about.throttled)} times`,
    about.estimated_pct > 0 && `${percent(about.estimated_pct / 100)} estimated`,
    about.damage,
    about.note,
  ]
    .filter(Boolean)
    .join(' · ');
}

/** @param {string | undefined} path */
export function fileName(path) {
  return path?.split('/').at(-1) ?? '';
}
