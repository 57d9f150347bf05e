// Colours, canvases and labelled boxes.
import { matches } from 'figures';
import { cut, fitName, fullName } from 'names';
import { state } from 'state';
import { functions, isListed } from 'trace';

export const ROW = 18;
const PADDING = 4;
const FEWEST_LETTERS = 3;

/** @type {Map<string, string>} */
const properties = new Map();
/** By function. @type {string[]} */
const colours = [];

/** A custom property of the style sheet. @param {string} name */
export function theme(name) {
	if (!properties.has(name))
		properties.set(name, getComputedStyle(document.documentElement).getPropertyValue(`--${name}`));
	return properties.get(name) ?? '';
}

export function forgetTheme() {
	properties.clear();
	colours.length = 0;
}

/** A function keeps its colour in every panel, and from one trace to the next. @param {number} fn */
export function colourOf(fn) {
	if (!colours[fn]) {
		const hash = [...functions[fn].name].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 9973, 7);

		colours[fn] = isListed(fn) ? `hsl(${165 + hash % 110} 62% ${theme('lightness')})` : theme('muted');
	}
	return colours[fn];
}

/** The functions to mark are those that the search found, or else the selected one. */
export const marked = () => matches() ?? new Set([state.fn]);

/** @param {number} fn @param {Set<number>} marks */
export function fillOf(fn, marks) {
	if (marks.has(fn))
		return theme('marked');
	return matches() ? theme('muted') : colourOf(fn);
}

/** Sizes and clears a canvas, and returns its context in CSS pixels. @param {HTMLCanvasElement} canvas @param {number} height */
export function prepare(canvas, height) {
	const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));

	canvas.style.height = `${height}px`;
	canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
	canvas.height = Math.round(height * devicePixelRatio);
	context.scale(devicePixelRatio, devicePixelRatio);
	context.font = `11px ${theme('mono')}`;
	context.textBaseline = 'middle';
	return context;
}

let letterWidth = 0;

/** @param {CanvasRenderingContext2D} context @param {number} width */
export function lettersIn(context, width) {
	letterWidth ||= context.measureText('m').width;
	return Math.floor((width - 2 * PADDING) / letterWidth);
}

/** @typedef {{x: number, y: number, width: number}} Place */

/** @param {CanvasRenderingContext2D} context @param {Place} place @param {(room: number) => string} label */
export function drawLabel(context, { x, y, width }, label) {
	const room = lettersIn(context, width);

	if (room < FEWEST_LETTERS)
		return;
	context.fillStyle = theme('ink');
	context.fillText(cut(label(room), room), x + PADDING, y + ROW / 2, width - 2 * PADDING);
}

/** Wide boxes are set a pixel apart, and thin ones leave no gap. @param {CanvasRenderingContext2D} context @param {Place} place */
export function drawBox(context, { x, y, width }) {
	const left = Math.floor(x), pixels = (width > 4 ? Math.floor : Math.ceil)(x + width) - left;

	context.fillRect(left, y, width > 4 ? pixels - 1 : Math.max(pixels, 1), ROW - 1);
}

/** @param {CanvasRenderingContext2D} context @param {Place} place */
export function drawOutline(context, { x, y, width }) {
	context.strokeStyle = theme('ink');
	context.lineWidth = 2;
	context.strokeRect(x, y, Math.max(width - 1, 2), ROW - 1);
}

/** A function's name, with its origin if there is room. @param {number} fn @param {number} room */
export const nameIn = (fn, room) => fullName(fn).length <= room ? fullName(fn) : fitName(fn, room);

/**
 * The place under the pointer. A thin one can be hit from a little way off.
 * @template {Place} Item @param {Item[]} places @param {MouseEvent} event
 */
export function placeAt(places, { offsetX, offsetY }) {
	/** @param {number} slack */
	const within = (slack) => places.findLast(({ x, y, width }) =>
		offsetY >= y && offsetY < y + ROW && offsetX >= x - slack && offsetX < x + width + slack);

	return within(0) ?? within(3);
}
