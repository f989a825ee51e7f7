declare module 'd3-flame-graph';
declare module 'd3-selection';
declare module '*.css';

/** A reply of the API, as config/openapi.yml describes it. */
type Reply = Record<string, any>;

interface Context {
  root: HTMLElement;
  state: URLSearchParams;
  status: Reply;
  /** Ends when another view is shown. */
  signal: AbortSignal;
  /** Seconds that the live charts look back. */
  range: number;
}

interface Span {
  start: number;
  end: number;
}

interface Point extends Span {
  values: (number | null)[];
  gaps?: string[];
  coverage?: number;
}

interface Frame {
  name: string;
  value: number;
  /** The same in the time before. */
  base: number;
  children: Map<string, Frame>;
}
