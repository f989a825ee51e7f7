import {get} from './api.js';
import {bar, card, el, excuse, faint, table, toggle} from './dom.js';
import {count, describe, fileName, percent} from './format.js';
import {go, selection} from './state.js';

const ROWS = 20;
/** @type {Record<string, string>} */
const BLOCK_TITLES = {
  total_cycles_pct: 'Share of cycles',
  lbr_cycles: 'Cycles',
  cycles_pct: 'Share of averages',
  avg_cycles: 'Cycles a run',
  executions: 'Runs',
  range: 'Block',
  dso: 'File',
};

/** @param {Reply} place */
export function placeOf(place) {
  return el(
    'span',
    {title: place.file},
    place.place,
    place.line && el('span', {className: 'faint'}, ` ${fileName(place.line)}`),
  );
}

/** @param {Reply[]} edges */
function listEdges(edges) {
  return table(
    [
      {title: 'From', cell: edge => placeOf(edge.from)},
      {title: 'To', cell: edge => placeOf(edge.to)},
      {title: 'Type', cell: edge => edge.type.replaceAll('_', ' ')},
      {title: 'Taken', cell: edge => count(edge.count), number: true},
      {
        title: 'Mispredicted',
        number: true,
        cell: edge =>
          edge.mispredicted_pct == null ? '–' : bar(percent(edge.mispredicted_pct / 100), edge.mispredicted_pct / 100),
      },
    ],
    edges,
  );
}

/** @param {Reply} blocks */
function listBlocks(blocks) {
  /** @type {string[]} */
  const columns = blocks.columns;
  const choices = Object.entries(BLOCK_TITLES).map(([name, title]) =>
    toggle(title, columns.includes(name), on =>
      go({columns: (on ? [...columns, name] : columns.filter(other => other !== name)).join(',')}),
    ),
  );
  return card(
    'Blocks',
    [el('div', {className: 'controls'}, ...choices)],
    faint(blocks.note),
    table(
      columns.map((name, index) => ({
        title: el(
          'button',
          {
            className: 'plain',
            id: `sort ${name}`,
            onclick: () => go({columns: [name, ...columns.filter(other => other !== name)].join(',')}),
          },
          BLOCK_TITLES[name] + (index ? '' : ' ▼'),
        ),
        number: name !== 'range' && name !== 'dso',
        sorted: index === 0,
        cell: row =>
          typeof row[name] === 'string'
            ? row[name]
            : name.endsWith('_pct')
              ? percent(row[name] / 100)
              : count(row[name]),
      })),
      blocks.rows,
    ),
  );
}

/** @param {Context} context */
export async function showBranches(context) {
  const {root, state, status, signal} = context,
    parameters = {...selection(context), limit: ROWS};
  const report = await get('branches', parameters, signal);
  if (!report.branches) {
    const records = Object.values(status.samplers)
      .map(sampler => sampler.branches)
      .filter(Boolean);
    root.append(
      excuse(
        'Branches',
        records.every(one => one.reason) ? records[0] : undefined,
        status.replay
          ? 'There are no branch records here. perf record -b takes them.'
          : 'There are no branch records in this window. A sampler takes them with Branches=any.',
      ),
    );
    return;
  }
  const blocks = await get('blocks', {...parameters, columns: state.get('columns')}, signal);
  const types = Object.entries(report.types)
    .filter(([, taken]) => taken > 0)
    .sort((a, b) => b[1] - a[1]);
  root.append(
    faint(describe(report)),
    card(
      'Types',
      [],
      table(
        [
          {title: 'Type', cell: ([type]) => type.replaceAll('_', ' ')},
          {title: 'Taken', cell: ([, taken]) => count(taken), number: true},
          {
            title: 'Share',
            cell: ([, taken]) => bar(percent(taken / report.branches), taken / report.branches),
            number: true,
          },
          {
            title: 'Mispredicted',
            number: true,
            cell: ([type, taken]) => (report.note ? '–' : percent((report.mispredicted_by_type[type] ?? 0) / taken)),
          },
        ],
        types,
      ),
    ),
    ...(report.most_mispredicted.length ? [card('Most mispredicted', [], listEdges(report.most_mispredicted))] : []),
    listBlocks(blocks),
    card('Hottest branches', [], listEdges(report.hottest)),
  );
}
