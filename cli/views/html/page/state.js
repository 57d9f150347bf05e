// What the page shows. All of it is in the address, so Back, reloading and a pasted link work.
import { fnOf, tables } from 'boxes';
import { clamp } from 'format';
import { isListed, trace } from 'trace';

const NARROWEST_NS = 10;
const PAUSE_MS = 250;

export const LAST_NS = Math.max(trace.duration, NARROWEST_NS);
const last = Math.min(trace.to || LAST_NS, LAST_NS);

/**
 * The timeline's view of all that the page has: the span of time that it shows, and the one that
 * the lanes' heights are fitted to.
 */
export const WHOLE = { from: trace.from, to: last, fitFrom: trace.from, fitTo: last };

export const state = {
	...WHOLE,
	// How many pixels the timeline is scrolled down.
	top: 0,
	// The selected range. An end of 0 is none.
	start: 0,
	end: 0,
	// The selected function and box, or -1.
	fn: -1,
	box: -1,
	search: '',
	// A column of the table, after "-" for the reverse of its usual order.
	sort: 'self',
	// Where each flame graph is zoomed in: functions from its root on, with dots between them.
	flame: '',
	callers: '',
	callees: '',
};

/** @typedef {typeof state} State @typedef {keyof State} Key */

const KEYS = /** @type {Key[]} */ (Object.keys(state));
/** What an address leaves out. */
const initial = { ...state };
/** @type {{keys: Key[], draw: () => void}[]} */
const watchers = [];

/** Has `draw` called when one of the keys changes. @param {Key[]} keys @param {() => void} draw */
export function watch(keys, draw) {
	watchers.push({ keys, draw });
}

export function drawAll() {
	for (const { draw } of watchers)
		draw();
}

/** An address may have been edited, or be of another page. @param {State} view */
function mend(view) {
	const span = clamp(Math.round(view.to - view.from), NARROWEST_NS, LAST_NS);

	view.from = clamp(Math.round(view.from), 0, LAST_NS - span);
	view.to = view.from + span;
	view.top = Math.max(Math.round(view.top), 0);
	view.start = clamp(Math.round(view.start), 0, LAST_NS);
	view.end = clamp(Math.round(view.end), 0, LAST_NS);
	if (view.end <= view.start)
		view.start = view.end = 0;
	if (!Number.isInteger(view.box) || view.box < 0 || view.box >= tables.count)
		view.box = -1;
	if (!Number.isInteger(view.fn) || !isListed(view.fn))
		view.fn = -1;
	return view;
}

/** Returns whether anything changed. @param {Partial<State>} changes */
function apply(changes) {
	const next = mend({ ...state, ...changes });
	const changed = KEYS.filter((key) => next[key] !== state[key]);

	Object.assign(state, next);
	for (const { keys, draw } of watchers) {
		if (keys.some((key) => changed.includes(key)))
			draw();
	}
	return changed.length > 0;
}

function address() {
	const pairs = KEYS.filter((key) => state[key] !== initial[key]).map((key) => [key, String(state[key])]);

	return `#${new URLSearchParams(pairs)}`;
}

function readAddress() {
	const given = new URLSearchParams(location.hash.slice(1));

	return /** @type {State} */ (Object.fromEntries(KEYS.map((key) => {
		const text = given.get(key) ?? String(initial[key]);

		if (typeof initial[key] === 'string')
			return [key, text];
		return [key, Number.isFinite(Number(text)) ? Number(text) : initial[key]];
	})));
}

// Browsers limit how often the address may change, so that of a gesture is written at its pause.
let gesture = '', timer = 0;

function endGesture() {
	clearTimeout(timer);
	if (gesture)
		history.replaceState(null, '', address());
	gesture = '';
}

/**
 * Changes the view, as one step of the history. So is a run of changes with one `kind` of gesture.
 * @param {Partial<State>} changes
 */
export function update(changes, kind = '') {
	if (kind !== gesture)
		endGesture();
	if (!apply(changes))
		return;
	if (!gesture)
		history.pushState(null, '', address());
	gesture = kind;
	clearTimeout(timer);
	timer = setTimeout(endGesture, PAUSE_MS);
}

/** @param {number} fn @returns {Partial<State>} */
export const choosingFunction = (fn) => fn === state.fn || !isListed(fn) ? {} : { fn, callers: '', callees: '' };

/** @param {number} box @returns {Partial<State>} */
export const choosingBox = (box) => box < 0 ? {} : { box, ...choosingFunction(fnOf(box)) };

/** Shows what the address says, and for all that it leaves out the `opening` view. @param {Partial<State>} opening */
export function start(opening) {
	Object.assign(initial, mend({ ...initial, ...opening }));
	Object.assign(state, mend(readAddress()));
	drawAll();
	addEventListener('popstate', () => {
		gesture = '';
		apply(readAddress());
	});
}
