// The figures of the whole trace, as summary.c writes them. Times are nanoseconds from its start.
import { readJson } from 'parts';

/**
 * @typedef {object} Figures
 * @property {number} calls
 * @property {number} total
 * @property {number} self
 * @property {number} overhead the cost of recording, which was taken out of `self`
 * @property {number} offCpu
 * @property {number} [p50] these three only if enough calls were timed from entry to exit
 * @property {number} [p99]
 * @property {number} [max]
 * @property {[from: number, below: number, count: number][]} histogram
 * @property {string} marks what the figures lack, such as " [partial]"
 *
 * @typedef {object} Names
 * @property {string} name
 * @property {string[]} shorter the name as narrower terminals show it
 * @property {string} origin what tells it from its namesakes, such as " (a.c:10)"
 * @property {string} lastingMarks those that hold for any range
 * @property {string} aliases other names of its code
 * @property {string} symbol
 * @property {string} module
 * @property {string} file
 * @property {number} line
 *
 * @typedef {Names & Figures} Fn
 *
 * @typedef {object} Difference
 * @property {string} name
 * @property {number} fn
 * @property {number} extra
 * @property {number} self
 * @property {number} typicalSelf
 * @property {number} calls
 * @property {number} typicalCalls
 * @property {number} offCpu
 *
 * @typedef {object} Opening the call that the page opens on
 * @property {string} handle
 * @property {number} typicalCalls
 * @property {number} typical
 * @property {{name: string, total: number}[]} path the callees that each took over half of it
 * @property {number[]} [states] the time computing, blocked and preempted, if that was recorded
 * @property {string[]} waits
 * @property {Difference[]} differences
 * @property {{name: string, tid: number, self: number}[]} meanwhile
 *
 * @typedef {object} Summary
 * @property {string} operand the trace's file, quoted for a shell
 * @property {string} command
 * @property {string} [snapshot] its reason, if it is one
 * @property {number} duration
 * @property {number} overhead or 0 if it is too small to speak of
 * @property {number} from the time range of -r, with 0 for an open end
 * @property {number} to
 * @property {number} threadCount
 * @property {number} functionCount
 * @property {number} callCount
 * @property {number} depth
 * @property {number} lost
 * @property {Fn[]} functions
 * @property {number[]} tree
 * @property {Opening} [opening]
 * @property {string[]} warnings
 */

/** @type {Summary} */
export const trace = await readJson('summary');

/** The trace's functions, and after them those that stand for several. An `fn` is an index here. */
export const functions = [...trace.functions];

/** @param {string} name */
const addGroup = (name) => functions.push({
	name, shorter: [], origin: '', aliases: '', symbol: '', module: '', file: '', line: 0,
	calls: 0, total: 0, self: 0, overhead: 0, offCpu: 0, histogram: [], marks: '', lastingMarks: '',
}) - 1;

export const ALL = addGroup('all');
export const RARE = addGroup('[rare callees]');
export const FORKED = addGroup('[forked children]');
export const FOLDED = addGroup('[folded calls]');
export const UNLISTED = addGroup('[unlisted functions]');

/** @param {number} fn */
export const isListed = (fn) => fn >= 0 && fn < trace.functions.length;
