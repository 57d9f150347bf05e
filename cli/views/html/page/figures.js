// What the table and the graphs show: the whole trace or the selected range, and a search in it.
import { findFunctions } from 'names';
import { RangeSum } from 'range';
import { LAST_NS, state } from 'state';
import { functions, trace } from 'trace';
import { summaryTree } from 'tree';

// Adding up the whole timeline takes a while, which is not worth the last few callers.
const ENOUGH_CALLS = 0.95;

/** @typedef {{rows: (import('trace').Figures | undefined)[], tree: import('tree').Tree}} Sum */

/**
 * Keeps a function's latest result for as long as its arguments stay the same.
 * @template {unknown[]} Arguments @template Result
 * @param {(...given: Arguments) => Result} compute @returns {(...given: Arguments) => Result}
 */
export function remember(compute) {
	/** @type {{given: Arguments, result: Result} | undefined} */
	let latest;

	return (...given) => {
		if (!latest?.given.every((value, i) => value === given[i]))
			latest = { given, result: compute(...given) };
		return latest.result;
	};
}

/** @type {Sum} */
const whole = { rows: trace.functions, tree: summaryTree() };
const sumRange = remember((/** @type {number} */ from, /** @type {number} */ to) => new RangeSum(from, to));
const sumTimeline = remember(() => new RangeSum(0, LAST_NS).tree);
const find = remember((/** @type {string} */ text) => text.trim() ? new Set(findFunctions(text)) : null);

/** @returns {Sum} */
export const currentSum = () => state.end ? sumRange(state.start, state.end) : whole;

/** The functions that the search found, or null without one. */
export const matches = () => find(state.search);

/** The summary's tree leaves out light paths, which the timeline may have. @param {number} fn @param {Sum} sum */
export function bestTreeFor(fn, { tree }) {
	const calls = tree.callsOf(fn);

	if (tree !== whole.tree || (calls && calls >= ENOUGH_CALLS * functions[fn].calls))
		return tree;
	return sumTimeline().callsOf(fn) >= calls ? sumTimeline() : tree;
}
