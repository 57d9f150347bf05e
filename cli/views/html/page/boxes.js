// Questions about the timeline's boxes. A box is an index into these arrays, and -1 is none.
import { NOTE, decodeBoxes } from 'decode';
import { UNLISTED } from 'trace';

const boxes = await decodeBoxes();

export const { tables, lanes, rowStarts, starts, ends, overheads, labels, parents } = boxes;

/**
 * The boxes that are no calls, as in enum box_kind. The style sheet has a colour for each name.
 * One that stands out is drawn in place of the calls that share its pixel.
 */
export const KINDS = [
	{ name: 'folded', title: 'folded', standsOut: false },
	{ name: 'suspended', title: 'suspended', standsOut: false },
	{ name: 'waiting', title: 'off the CPU: waiting', standsOut: false },
	{ name: 'preempted', title: 'off the CPU: preempted', standsOut: false },
	{ name: 'tracepoint', title: 'tracepoint', standsOut: true },
	{ name: 'mark', title: 'mark', standsOut: true },
	{ name: 'lost', title: 'lost', standsOut: true },
	{ name: 'lock', title: 'waiting for a lock', standsOut: false },
];

/** The function of each label, or -1 for a kind. */
export const owners = Int32Array.from(tables.labels,
	([fn], label) => label < KINDS.length ? -1 : fn < 0 ? UNLISTED : fn);

/** @param {number} box */
export const fnOf = (box) => owners[labels[box]];

/** @param {number} box @returns {string | undefined} undefined for a call */
export const kindOf = (box) => KINDS[labels[box]]?.name;

/** @param {number} box */
export const lengthOf = (box) => ends[box] - starts[box];

/** @param {number} box @param {number} note */
export const noteOf = (box, note) => boxes.notes[note]?.[box] ?? 0;

/** The time in a fold's calls. @param {number} box */
export const busyIn = (box) => lengthOf(box) - noteOf(box, NOTE.idle);

const utf8 = new TextDecoder();

/** @param {number} box @param {number} note */
export function textOf(box, note) {
	const start = noteOf(box, note) - 1;

	return start < 0 ? '' : utf8.decode(boxes.texts.subarray(start, boxes.texts.indexOf(0, start)));
}

const remarks = [{ ending: '', partial: 0, continued: 0, inherited: 0, tail: 0, untimed: 0, cut: 0, lost: 0 }, ...tables.remarks];

/** @param {number} box */
export const remarkOf = (box) => remarks[noteOf(box, NOTE.remark)];

/**
 * The first index from `low` and below `high` that passes, or `high`. Those after it pass too.
 * @param {number} low @param {number} high @param {(index: number) => boolean} passes
 */
export function bisect(low, high, passes) {
	while (low < high) {
		const middle = (low + high) >>> 1;

		if (passes(middle))
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

/**
 * The boxes of a row that touch a span of time: the first, and the one after the last.
 * @param {number} row @param {number} from @param {number} to
 */
export function boxesBetween(row, from, to) {
	const first = bisect(rowStarts[row], rowStarts[row + 1], (box) => ends[box] >= from);

	return [first, bisect(first, rowStarts[row + 1], (box) => starts[box] > to)];
}

/** @param {number} box */
export const rowOf = (box) => bisect(0, rowStarts.length, (row) => rowStarts[row] > box) - 1;

/** An index into `lanes`. @param {number} row */
export const laneAt = (row) => bisect(0, lanes.length, (lane) => lanes[lane].firstRow > row) - 1;

/** @param {number} box */
export const laneOf = (box) => lanes[laneAt(rowOf(box))];

/** @param {number} box */
export const depthOf = (box) => rowOf(box) - laneOf(box).firstRow;

/** @param {number} box */
export const threadOf = (box) => tables.threads[(noteOf(box, NOTE.thread) || laneOf(box).thread + 1) - 1];

/** What lies directly inside a box: the first, and the one after the last. @param {number} box */
export function childrenOf(box) {
	const row = rowOf(box) + 1, { firstRow, counts } = laneOf(box);

	if (row === firstRow + counts.length)
		return [0, 0];
	const first = bisect(rowStarts[row], rowStarts[row + 1], (child) => parents[child] >= box);

	return [first, bisect(first, rowStarts[row + 1], (child) => parents[child] > box)];
}

/** What --call takes. @param {number} box */
export function handleOf(box) {
	let outermost = box;

	while (parents[outermost] >= 0)
		outermost = parents[outermost];
	const stack = noteOf(outermost, NOTE.stack) || laneOf(box).stack;
	const level = depthOf(box) + noteOf(box, NOTE.hidden);

	return `${stack}.${level}.${tables.labels[labels[box]][1]}@${starts[box]}`;
}

/** With a coarse clock, calls that took no time can share a handle with one that did. @param {string} handle */
export function findHandle(handle) {
	const start = Number(handle.split('@')[1]);
	let found = -1;

	for (let box = starts.indexOf(start); box >= 0; box = starts.indexOf(start, box + 1)) {
		if (!kindOf(box) && handleOf(box) === handle)
			found = box;
	}
	return found;
}

/**
 * The longest calls of a function that touch a span of time, longest first.
 * @param {number} fn @param {number} count @param {number} from @param {number} to
 */
export function slowestCalls(fn, count, from, to) {
	/** @type {number[]} */
	const slowest = [];
	let least = -1;

	for (let box = 0; box < labels.length; box++) {
		if (owners[labels[box]] !== fn || lengthOf(box) <= least || ends[box] < from || starts[box] > to)
			continue;
		slowest.push(box);
		slowest.sort((a, b) => lengthOf(b) - lengthOf(a)).splice(count);
		least = slowest.length === count ? lengthOf(slowest[count - 1]) : -1;
	}
	return slowest;
}

/**
 * The call of a function that begins next after a box or, if `step` is -1, last before it.
 * @param {number} fn @param {number} box @param {number} step
 */
export function neighbourCall(fn, box, step) {
	/** @type {(a: number, b: number) => boolean} */
	const precedes = (a, b) => step * (starts[a] - starts[b] || a - b) < 0;
	let nearest = -1;

	for (let other = 0; other < labels.length; other++) {
		if (owners[labels[other]] === fn && (box < 0 || precedes(box, other)) &&
		    (nearest < 0 || precedes(other, nearest)))
			nearest = other;
	}
	return nearest;
}
