// Draws the timeline: a lane for each stack, and in it a row for each depth. Only what is in view
// is looked at, and boxes too thin to tell apart share a cell, so the time hardly grows with them.
import { KINDS, boxesBetween, ends, labels, lanes, owners, rowOf, starts } from 'boxes';
import { labelOf } from 'describe';
import { $ } from 'dom';
import { matches, remember } from 'figures';
import { clamp, formatMoment, formatTime } from 'format';
import { LANE_GAP, laneBelow, laneName, laneTops, yOf } from 'lanes';
import { ROW, drawBox, drawLabel, drawOutline, drawRows, fillOf, marked, pixelOf, prepare, theme } from 'paint';
import { Plot } from 'plot';
import { state, update, watch } from 'state';
import { trace } from 'trace';

const CELL = 2;
const TICK_SPACING = 100;
// An explanation stands beside it, and needs the room.
const HEIGHTS = { least: trace.opening ? 400 : 200, most: 400 };

export const plot = new Plot($('timeline'), (top) => update({ top }, 'move'));

/** The boxes from `first` and below `end`, drawn as `box`. @typedef {import('paint').Place & {box: number, first: number, end: number}} Drawn */
/** What the canvas shows. @type {Drawn[]} */
export const drawn = [];

/** The width of the lanes' names, left of the boxes. */
export const gutter = () => Math.round(Math.min(150, plot.width / 4));
const pixelsPerNs = () => (plot.width - gutter()) / (state.to - state.from);

/** @param {number} ns */
export const xOf = (ns) => gutter() + (ns - state.from) * pixelsPerNs();

/** @param {number} x */
export const timeAt = (x) => state.from + (x - gutter()) / pixelsPerNs();

/** The boxes that stand out, in order: events, and the calls that a search found. */
const standingOut = remember((/** @type {Set<number> | null} */ found) => {
	const byLabel = Uint8Array.from(owners, (fn, label) => Number(KINDS[label]?.standsOut ?? found?.has(fn) ?? false));
	const all = new Int32Array(labels.length);
	let count = 0;

	for (let box = 0; box < labels.length; box++) {
		if (byLabel[labels[box]])
			all[count++] = box;
	}
	return all.subarray(0, count);
});

/**
 * As bisect(), for the first of some sorted numbers that is above `limit`. It is the redraw's inner
 * loop, and is mostly near `low`.
 * @param {ArrayLike<number>} numbers @param {number} low @param {number} high @param {number} limit
 */
function firstAbove(numbers, low, high, limit) {
	let stride = 1;

	for (; low + stride <= high && numbers[low + stride - 1] <= limit; stride *= 4)
		low += stride;
	for (high = Math.min(high, low + stride); low < high;) {
		const middle = (low + high) >>> 1;

		if (numbers[middle] > limit)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

/** Of boxes that share a cell, the first that stands out is drawn. @param {number} row @param {number} y @param {Int32Array} standsOut */
function layOutRow(row, y, standsOut) {
	const scale = pixelsPerNs(), left = gutter(), { from, to } = state, cellNs = CELL / scale;

	for (let [first, last] = boxesBetween(row, from, to), next = 0; first < last;) {
		const start = Math.max(starts[first], from);
		const end = firstAbove(ends, first + 1, last, start + cellNs);
		const x = Math.min(left + (start - from) * scale, plot.width - 1);

		next = firstAbove(standsOut, next, standsOut.length, first - 1);
		drawn.push({
			x, y, width: (Math.min(ends[end - 1], to) - start) * scale,
			box: next < standsOut.length && standsOut[next] < end ? standsOut[next] : first, first, end,
		});
		first = end;
	}
}

/** @param {CanvasRenderingContext2D} context @param {number} lane @param {Int32Array} standsOut */
function drawLane(context, lane, standsOut) {
	const tops = laneTops(), top = tops[lane] - plot.top, rows = (tops[lane + 1] - tops[lane] - LANE_GAP) / ROW;
	const firstDepth = Math.max(Math.floor(-top / ROW), 0);
	const nameY = clamp(0, top, top + (rows - 1) * ROW);

	context.fillStyle = theme('line');
	context.fillRect(0, top + rows * ROW + (LANE_GAP - 1) / 2, plot.width, 1);
	drawLabel(context, { x: 0, y: nameY, width: gutter() }, () => laneName(lane));
	context.fillStyle = theme('faint');
	context.textAlign = 'right';
	for (let depth = firstDepth; depth < rows && top + depth * ROW < plot.height; depth++) {
		const y = top + depth * ROW;

		if (y >= nameY + ROW)
			context.fillText(String(depth), gutter() - 6, y + ROW / 2);
		layOutRow(lanes[lane].firstRow + depth, y, standsOut);
	}
	context.textAlign = 'left';
}

/** @param {CanvasRenderingContext2D} context */
function drawBoxes(context) {
	const marks = marked(), byLabel = new Uint32Array(owners.length);

	drawRows(context, plot.width, drawn, ({ box }) => {
		const label = labels[box];

		return byLabel[label] ||= pixelOf(label < KINDS.length ? theme(KINDS[label].name) : fillOf(owners[label], marks));
	});
}

/** An event that stands out is a pin, with its words in the free room after it. @param {CanvasRenderingContext2D} context */
function drawLabels(context) {
	drawn.forEach(({ x, y, width, box }, index) => {
		const kind = labels[box] < KINDS.length ? KINDS[labels[box]] : null;

		if (kind?.standsOut) {
			context.fillStyle = theme(kind.name);
			drawBox(context, { x: x - 1, y, width: 3 });
			width = (drawn[index + 1]?.y === y ? drawn[index + 1].x : plot.width) - x;
		}
		if (width > CELL)
			drawLabel(context, { x, y, width }, (room) => labelOf(box, room));
	});
}

/** @param {CanvasRenderingContext2D} context */
function drawAxis(context) {
	const axis = prepare(/** @type {HTMLCanvasElement} */ ($('axis')), ROW);
	const rough = Math.max(TICK_SPACING / pixelsPerNs(), 1), power = 10 ** Math.floor(Math.log10(rough));
	const step = power * ([1, 2, 5].find((factor) => power * factor >= rough) ?? 10);

	axis.fillStyle = theme('faint');
	axis.fillText(`${formatTime(state.to - state.from)} in view`, 4, ROW / 2, Math.max(gutter() - 12, 1));
	context.fillStyle = theme('line');
	for (let tick = Math.ceil(state.from / step); tick * step < state.to; tick++) {
		const x = Math.round(xOf(tick * step));

		axis.fillText(formatMoment(tick * step, step), x, ROW / 2);
		context.fillRect(x, 0, 1, plot.height);
	}
}

/** Dims what lies outside a range. @param {{start: number, end: number}} range */
export function drawRange({ start, end }) {
	const [left, right] = [start, end].map((ns) => clamp(xOf(ns), gutter(), plot.width));

	$('range').hidden = !end;
	$('range').style.left = `${gutter()}px`;
	$('range').style.width = `${plot.width - gutter()}px`;
	$('range').style.borderWidth = `0 ${plot.width - right}px 0 ${left - gutter()}px`;
}

export function draw() {
	const context = plot.measure().prepare(laneTops()[lanes.length], state.top);
	const standsOut = standingOut(matches());

	drawn.length = 0;
	drawAxis(context);
	for (let lane = laneBelow(plot.top); lane < lanes.length && laneTops()[lane] < plot.top + plot.height; lane++)
		drawLane(context, lane, standsOut);
	drawBoxes(context);
	drawLabels(context);
	const chosen = drawn.find(({ first, end }) => first <= state.box && state.box < end);

	if (chosen)
		drawOutline(context, chosen);
	drawRange(state);
}

/** The view that has a box in its middle, and its nearest callers above it. @param {number} box */
export function framing(box) {
	const length = ends[box] - starts[box], margin = length ? Math.max(Math.round(length / 20), 5) : 500;
	const from = starts[box] - margin, to = ends[box] + margin, span = { from, to, fitFrom: from, fitTo: to };
	const y = yOf(rowOf(box), span), seen = y >= plot.top && y < plot.top + plot.height / 2;

	return { ...span, top: seen ? plot.top : y - 3 * ROW };
}

$('timeline').style.height = `${clamp(laneTops()[lanes.length], HEIGHTS.least, HEIGHTS.most)}px`;
plot.measure();
watch(['from', 'to', 'fitFrom', 'fitTo', 'top', 'start', 'end', 'fn', 'box', 'search'], draw);
