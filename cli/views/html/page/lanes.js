// How tall each lane is, and where it lies.
//
// A lane has the rows that hold anything in the span that was last gone to, or in view if that is
// more. So a call's page shows the threads side by side, and zooming in moves no lane.
import { bisect, boxesBetween, laneAt, lanes, tables } from 'boxes';
import { remember } from 'figures';
import { ROW } from 'paint';
import { state } from 'state';

export const LANE_GAP = 7;
const LANE_KINDS = ['', 'coroutine', 'signal', 'waits'];

const topsFor = remember((/** @type {number} */ from, /** @type {number} */ to) => {
	const tops = [0];
	/** @param {number} row */
	const isEmpty = (row) => {
		const [first, end] = boxesBetween(row, from, to);

		return first === end;
	};

	for (const { firstRow, counts } of lanes) {
		const rows = bisect(firstRow + 1, firstRow + counts.length, isEmpty) - firstRow;

		tops.push(tops[tops.length - 1] + rows * ROW + LANE_GAP);
	}
	return tops;
});

/** Where each lane begins, and the last ends. @param {Partial<import('state').State>} changes to the state */
export function laneTops(changes = {}) {
	const { from, to, fitFrom, fitTo } = { ...state, ...changes };

	return topsFor(Math.min(from, fitFrom), Math.max(to, fitTo));
}

/** From the top of the first lane. @param {number} row @param {Partial<import('state').State>} changes */
export const yOf = (row, changes) => laneTops(changes)[laneAt(row)] + (row - lanes[laneAt(row)].firstRow) * ROW;

/** The first lane that reaches below `y`. @param {number} y */
export function laneBelow(y) {
	const tops = laneTops();

	return bisect(0, lanes.length, (lane) => tops[lane + 1] > y);
}

/** @param {number} lane */
export function laneName(lane) {
	const { name, tid } = tables.threads[lanes[lane].thread];

	return `${tid} ${LANE_KINDS[lanes[lane].kind] || name}`;
}
