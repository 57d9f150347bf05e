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

/** The pixel after a box. Wide boxes are set one apart, and thin ones leave no gap. @param {Place} place */
const rightOf = ({ x, width }) => width > 4 ? Math.floor(x + width) - 1 : Math.max(Math.ceil(x + width), Math.floor(x) + 1);

/** @param {CanvasRenderingContext2D} context @param {Place} place */
export function drawBox(context, place) {
	const left = Math.floor(place.x);

	context.fillRect(left, place.y, rightOf(place) - left, ROW - 1);
}

const scratch = /** @type {OffscreenCanvasRenderingContext2D} */ (
	new OffscreenCanvas(1, 1).getContext('2d', { willReadFrequently: true }));
/** @type {Map<string, number>} */
const pixels = new Map();

/** A colour as a word of an image. @param {string} colour */
export function pixelOf(colour) {
	if (!pixels.has(colour)) {
		scratch.clearRect(0, 0, 1, 1);
		scratch.fillStyle = colour;
		scratch.fillRect(0, 0, 1, 1);
		pixels.set(colour, new Uint32Array(scratch.getImageData(0, 0, 1, 1).data.buffer)[0]);
	}
	return pixels.get(colour) ?? 0;
}

/**
 * Draws boxes that come row by row. A canvas is slow to fill thousands of them, so each row is made
 * as a line of pixels, and stretched. A marked pixel is not painted over.
 * @template {Place} Item
 * @param {CanvasRenderingContext2D} context @param {number} width
 * @param {Item[]} places @param {(place: Item) => number} pixelAt
 */
export function drawRows(context, width, places, pixelAt) {
	const tops = places.filter((place, i) => place.y !== places[i - 1]?.y).map(({ y }) => y);
	const image = new ImageData(width, tops.length + 1), words = new Uint32Array(image.data.buffer);
	const mark = pixelOf(theme('marked'));
	let row = 0;

	for (const place of places) {
		row += Number(place.y !== tops[row]);
		const pixel = pixelAt(place), end = row * width + Math.min(rightOf(place), width);

		for (let at = row * width + Math.floor(place.x); at < end; at++) {
			if (words[at] !== mark)
				words[at] = pixel;
		}
	}
	Object.assign(scratch.canvas, { width, height: image.height });
	scratch.putImageData(image, 0, 0);
	context.imageSmoothingEnabled = false;
	tops.forEach((y, i) => context.drawImage(scratch.canvas, 0, i, width, 1, 0, y, width, ROW - 1));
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
