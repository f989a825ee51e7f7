import {get} from './api.js';
import {placeOf} from './branches.js';
import {bar, card, el, excuse, faint, picker, table} from './dom.js';
import {count, describe, percent} from './format.js';
import {go, selection} from './state.js';

const LINE_BYTES = 64;
const SUBJECTS = ['function', 'line', 'file', 'object', 'process', 'thread', 'unit'];

/**
 * @param {string} title
 * @param {string} member
 */
function counted(title, member) {
  return {title, number: true, cell: (/** @type {Reply} */ row) => count(row[member])};
}

const LATENCY_SHARE = {
  title: 'Share of latency',
  number: true,
  cell: (/** @type {Reply} */ row) =>
    row.latency_pct == null ? '–' : bar(percent(row.latency_pct / 100), row.latency_pct / 100),
};

/** @param {Reply[]} threads */
function namesOf(threads) {
  return threads.map(({thread, tid}) => `${thread}/${tid}`).join(' ');
}

/** @param {Reply} line */
function showLine(line) {
  const bytes = Array.from({length: LINE_BYTES}, (_, byte) => {
    const use = line.offsets.find((/** @type {Reply} */ one) => one.offset === byte);
    return el('span', {
      className: !use ? '' : use.hitm ? 'contended' : use.stores ? 'stored' : 'loaded',
      title: `byte ${byte}${use ? `: ${use.hitm} HITM, ${use.loads} loads, ${use.stores} stores` : ''}`,
    });
  });
  const key = ['contended', 'stored', 'loaded'].flatMap(kind => [el('span', {className: `swatch ${kind}`}), kind]);
  return card(
    `${line.data}: ${line.verdict.replace('_', ' ')}`,
    [el('span', {className: 'faint'}, ...key)],
    faint(`${percent(line.hitm_pct / 100)} of the contended loads; ${line.evidence}. A sample marks its first byte.`),
    el('div', {className: 'bytes', ariaHidden: 'true'}, ...bytes),
    table(
      [
        {title: 'Data', cell: use => use.data},
        counted('Byte', 'offset'),
        counted('HITM', 'hitm'),
        counted('Loads', 'loads'),
        counted('Stores', 'stores'),
        {title: 'Readers', cell: use => namesOf(use.readers)},
        {title: 'Writers', cell: use => namesOf(use.writers)},
        {title: 'Code', cell: use => placeOf(use.functions[0])},
      ],
      line.offsets,
    ),
  );
}

/** @param {Context} context */
export async function showMemory(context) {
  const {root, state, status, signal} = context,
    by = state.get('by') ?? 'function';
  const report = await get('memory', {...selection(context), by, limit: 15}, signal);
  if (!report.samples) {
    root.append(
      excuse(
        'Memory',
        status.samplers['preset-memory'],
        status.replay
          ? 'There are no memory samples here. perf mem record takes them.'
          : 'There are no memory samples in this window. A sampler takes them with Memory=loads.',
      ),
    );
    return;
  }
  const {lines} = await get('cachelines', {...selection(context), limit: 10}, signal);
  const levels = Object.entries(report.levels)
    .map(([name, level]) => ({name, ...level}))
    .filter(level => level.samples);
  root.append(
    faint(describe(report)),
    ...(levels.length
      ? [
          card(
            'Latency by level',
            [faint('in cycles, of the sampled loads')],
            table(
              [
                {title: 'Level', cell: level => level.name.replace('_', ' ')},
                counted('Loads', 'samples'),
                counted('Mean', 'mean'),
                counted('p50', 'p50'),
                counted('p90', 'p90'),
                counted('p99', 'p99'),
                LATENCY_SHARE,
              ],
              levels,
            ),
          ),
        ]
      : []),
    card(
      'Who waits',
      [
        picker(
          'By',
          SUBJECTS.slice(0, status.replay ? -1 : undefined).map(name => [name]),
          by,
          name => go({by: name}),
        ),
      ],
      table(
        [
          {title: by, cell: row => row[by] ?? row.kind ?? row.function ?? '[unknown]'},
          counted('Samples', 'samples'),
          counted('Mean', 'mean'),
          LATENCY_SHARE,
        ],
        report.rows,
      ),
    ),
    ...(lines.length
      ? lines.map(showLine)
      : [excuse('Contended lines', undefined, 'No load met a line that another core had written.')]),
  );
}
