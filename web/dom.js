// Everything goes into the page as a node or as text, and nothing as markup.

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, unknown>} properties
 * @param {Child[]} children
 */
export function el(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
  return /** @type {HTMLElementTagNameMap[Tag]} */ (node);
}

/** @param {Child[]} children */
export function faint(...children) {
  return el('p', {className: 'faint'}, ...children);
}

/**
 * @param {string} title
 * @param {Child[]} controls
 * @param {Child[]} children
 */
export function card(title, controls, ...children) {
  return el(
    'section',
    {className: 'wide'},
    el('div', {className: 'title'}, el('h2', {}, title), ...controls),
    ...children,
  );
}

/**
 * Says why there is nothing to show.
 * @param {string} title
 * @param {Reply | undefined} problem
 * @param {string} otherwise
 */
export function excuse(title, problem, otherwise) {
  return card(
    title,
    [],
    el('p', {className: 'excuse'}, problem?.reason ? `Not here: ${problem.reason}.` : otherwise),
    problem?.remedy && faint(`Remedy: ${problem.remedy}.`),
  );
}

/**
 * @param {string} label
 * @param {string[][]} options each a value and its text
 * @param {string | null} chosen
 * @param {(value: string) => void} choose
 */
export function picker(label, options, chosen, choose) {
  const select = el(
    'select',
    {id: label, onchange: () => choose(select.value)},
    ...options.map(([value, text]) => el('option', {value, selected: value === chosen}, text ?? value)),
  );
  return el('label', {}, `${label} `, select);
}

/**
 * @param {string} label
 * @param {boolean} checked
 * @param {(checked: boolean) => void} change
 */
export function toggle(label, checked, change) {
  const box = el('input', {type: 'checkbox', id: label, checked, onchange: () => change(box.checked)});
  return el('label', {}, box, ` ${label}`);
}

/**
 * @param {string} text
 * @param {number} share
 */
export function bar(text, share) {
  const filled = el('span');
  filled.style.width = `${100 * share}%`;
  return el('span', {}, text, el('span', {className: 'bar'}, filled));
}

/**
 * @template Row
 * @typedef {{title: Child, cell: (row: Row) => Child, number?: boolean, sorted?: boolean}} Column
 */

/**
 * @param {Column<any>[]} columns
 * @param {unknown[]} rows
 */
export function table(columns, rows) {
  const style = (/** @type {Column<any>} */ column) => ({className: column.number ? 'number' : ''});
  return el(
    'div',
    {className: 'scroller'},
    el(
      'table',
      {},
      el(
        'thead',
        {},
        el(
          'tr',
          {},
          ...columns.map(column =>
            el('th', {...style(column), scope: 'col', ariaSort: column.sorted ? 'descending' : null}, column.title),
          ),
        ),
      ),
      el(
        'tbody',
        {},
        ...rows.map(row => el('tr', {}, ...columns.map(column => el('td', style(column), column.cell(row))))),
      ),
    ),
  );
}

/**
 * Keeps the keyboard's focus on the control that has the same id.
 * @param {HTMLElement} parent
 * @param {Node[]} children
 */
export function refill(parent, ...children) {
  const focused = parent.contains(document.activeElement) && document.activeElement?.id;
  parent.replaceChildren(...children);
  if (focused) document.getElementById(focused)?.focus({preventScroll: true});
}
