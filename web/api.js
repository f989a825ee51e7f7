import {currentState, note} from './state.js';

export class Refusal extends Error {
  /**
   * @param {string} message
   * @param {number} status
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** Takes the token out of the address, so that the address can be passed on. */
export function takeToken() {
  const token = currentState().get('token');
  if (token === null) return;
  sessionStorage.setItem('token', token.trim());
  note({token: null});
}

export function hasToken() {
  return Boolean(sessionStorage.getItem('token'));
}

/**
 * @param {string} name
 * @param {Record<string, unknown>} parameters
 * @param {AbortSignal} signal
 */
export async function request(name, parameters, signal) {
  const query = Object.entries(parameters)
    .filter(([, value]) => value != null && value !== '')
    .map(([key, value]) => `${key}=${encodeURIComponent(String(value))}`)
    .join('&');
  const token = sessionStorage.getItem('token');
  const response = await fetch(`v1/${name}?${query}`, {
    signal,
    headers: token ? {Authorization: `Bearer ${token}`} : {},
  });
  if (!response.ok) throw new Refusal((await response.json()).error, response.status);
  return response;
}

/**
 * @param {string} name
 * @param {Record<string, unknown>} parameters
 * @param {AbortSignal} signal
 * @returns {Promise<Reply>}
 */
export async function get(name, parameters, signal) {
  return (await request(name, parameters, signal)).json();
}

/**
 * Runs the work now, and again and again while the view is in sight. A later failure shows in the page's banner.
 * @param {number} seconds
 * @param {AbortSignal} signal
 * @param {() => Promise<void>} work
 */
export async function repeat(seconds, signal, work) {
  const banner = /** @type {HTMLElement} */ (document.getElementById('trouble'));
  const again = async () => {
    if (signal.aborted) return;
    try {
      if (!document.hidden) await work();
      banner.hidden = true;
    } catch (error) {
      banner.textContent = error instanceof Refusal ? error.message : 'The daemon does not answer. Trying again.';
      banner.hidden = signal.aborted;
    }
    setTimeout(again, seconds * 1000);
  };
  await work();
  setTimeout(again, seconds * 1000);
}
