import {get, repeat} from './api.js';
import {card, el, faint, refill, table} from './dom.js';
import {count, percent, short} from './format.js';

/** @typedef {[string, Reply]} Entry */

/**
 * What does not run in a section, each reason once.
 * @param {Reply} section
 */
function problemsOf(section) {
  /** @type {Entry[]} */
  const parts = [['', section], ['branches', section.branches], ...Object.entries(section.events ?? {})];
  const troubled = parts.filter(([, part]) => part?.reason);
  return el(
    'div',
    {},
    ...troubled
      .filter(([, part], index) => troubled.findIndex(([, other]) => other.reason === part.reason) === index)
      .map(([name, part]) =>
        el('div', {}, name ? `${name}: ` : '', part.reason, el('div', {className: 'faint'}, `Remedy: ${part.remedy}`)),
      ),
  );
}

/**
 * @param {string} title
 * @param {Reply} sections
 * @param {(section: Reply) => string} summarize
 */
function listSections(title, sections, summarize) {
  const entries = Object.entries(sections);
  return entries.length
    ? [
        card(
          title,
          [],
          el(
            'div',
            {className: 'sections'},
            table(
              [
                {title: 'Name', cell: ([name]) => name},
                {title: 'State', cell: ([, {state}]) => el('span', {className: `${state} number`}, state)},
                {
                  title: 'What',
                  cell: ([, section]) =>
                    el(
                      'div',
                      {},
                      summarize(section),
                      el(
                        'div',
                        {className: 'faint'},
                        section.state === 'disabled'
                          ? ''
                          : Object.entries(section.target)
                              .map(pair => pair.join(' '))
                              .join(', '),
                      ),
                    ),
                },
                {title: 'Problems', cell: ([, section]) => problemsOf(section)},
              ],
              entries,
            ),
          ),
        ),
      ]
    : [];
}

/** @param {Reply} status */
function describeDaemon(status) {
  const {counters, history} = status;
  return card(
    'Daemon',
    [],
    el(
      'p',
      {},
      [
        `perfstatd ${status.version}`,
        status.replay && 'replaying a recording',
        status.paused && 'paused',
        status.cpu_model,
        status.pmu === 'none' ? 'no PMU' : `PMU ${status.pmu} with ${counters.general} general counters free`,
      ]
        .filter(Boolean)
        .join(' · '),
    ),
    counters.reason && el('p', {className: 'failed'}, `${counters.reason}. Remedy: ${counters.remedy}.`),
    faint(
      `${count(status.intervals)} intervals of ${status.interval} s, ${count(status.late_intervals)} late · history ` +
        `${short(history.bytes)}B of ${short(history.max_bytes)}B · samples ${short(status.sample_history.bytes)}B`,
    ),
    ...status.config_errors.map((/** @type {Reply} */ fault) =>
      el('p', {className: 'failed'}, `${fault.file}:${fault.line}: ${fault.message}`),
    ),
  );
}

/** @param {Context} context */
export async function showStatus({root, signal}) {
  await repeat(5, signal, async () => {
    const status = await get('status', {}, signal);
    if (!getSelection()?.isCollapsed) return; // it is being copied
    refill(
      root,
      describeDaemon(status),
      ...listSections(
        'Groups',
        status.groups,
        group =>
          Object.keys(group.events).join(' ') + ('coverage' in group ? ` · ${percent(group.coverage)} coverage` : ''),
      ),
      ...listSections('Samplers', status.samplers, sampler =>
        sampler.event ? `${sampler.event} · ${count(sampler.samples)} samples, ${count(sampler.lost)} lost` : '',
      ),
      ...listSections('Probes', status.probes, probe => probe.tracepoint),
    );
  });
}
