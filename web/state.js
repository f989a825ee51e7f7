// What is shown lives in the URL's fragment, which a browser sends to no server.

export function currentState() {
  return new URLSearchParams(location.hash.slice(1));
}

/** @param {Record<string, string | number | null>} changes null removes one */
export function link(changes) {
  const state = currentState();
  for (const [key, value] of Object.entries(changes)) {
    if (value === null || value === '') state.delete(key);
    else state.set(key, String(value));
  }
  return `#${state}`;
}

/** @param {Record<string, string | number | null>} changes */
export function go(changes) {
  location.hash = link(changes);
}

/**
 * For a change that the view shows by itself.
 * @param {Record<string, string | number | null>} changes
 */
export function note(changes) {
  history.replaceState(null, '', link(changes));
}

/** @param {Span} span */
export function showProfile(span) {
  go({view: 'profile', from: span.start.toFixed(6), to: span.end.toFixed(6), zoom: null});
}

/**
 * The parameters that select samples.
 * @param {Context} context
 */
export function selection({state, status, range}) {
  const from = state.get('from');
  return {
    ...(from ? {from, to: state.get('to')} : {since: status.replay ? null : `${range}s`}),
    cgroup: state.get('cgroup'),
  };
}
