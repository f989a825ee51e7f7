// The build puts the libraries themselves in this file's place.
import 'uplot/dist/uPlot.min.css';

export {default as uPlot} from 'uplot';
export {default as flamegraph} from 'd3-flame-graph';
export {select} from 'd3-selection';
