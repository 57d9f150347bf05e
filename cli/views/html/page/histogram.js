// Durations are on a logarithmic scale, and counts on a square-root one, so that outliers show.
import { $, addTooltip } from 'dom';
import { formatTime, plural } from 'format';
import { prepare, theme } from 'paint';

const HEIGHT = 150, TOP = 30, BOTTOM = 130, MARGIN = 8, TICK_SPACING = 70;

const canvas = /** @type {HTMLCanvasElement} */ ($('histogram'));

/** What the canvas shows. @type {{x: number, width: number, from: number, below: number, count: number}[]} */
export let bars = [];

/** @param {CanvasRenderingContext2D} context @param {number} x @param {number} y @param {string} label */
function drawMarker(context, x, y, label) {
	const flipped = x > canvas.clientWidth - 110;

	context.fillRect(Math.round(x), y - 5, 1, BOTTOM - y + 5);
	context.textAlign = flipped ? 'right' : 'left';
	context.fillText(label, x + (flipped ? -4 : 5), y);
}

/** @param {number} ns */
const log = (ns) => Math.log10(Math.max(ns, 0.5));

/** @param {import('trace').Figures | undefined} figures */
export function drawHistogram(figures) {
	const context = prepare(canvas, HEIGHT), { histogram = [], p50, p99 } = figures ?? {};

	bars = [];
	context.fillStyle = theme('faint');
	if (!histogram.length) {
		context.fillText('No call was timed from entry to exit.', 0, HEIGHT / 2);
		return;
	}
	const first = Math.floor(log(histogram[0][0])), last = Math.ceil(log(histogram[histogram.length - 1][1]));
	const width = Math.max(canvas.clientWidth - 2 * MARGIN, 1), scale = width / Math.max(last - first, 1);
	const most = Math.max(...histogram.map((bin) => bin[2]));
	/** @param {number} ns */
	const xOf = (ns) => MARGIN + (log(ns) - first) * scale;

	if (p50 !== undefined && p99 !== undefined) {
		drawMarker(context, xOf(p50), 10, `median ${formatTime(p50)}`);
		drawMarker(context, xOf(p99), 22, `p99 ${formatTime(p99)}`);
	}
	context.fillRect(MARGIN, BOTTOM, width, 1);
	for (let power = Math.max(first, 0); power <= last; power += Math.ceil(TICK_SPACING / scale)) {
		context.textAlign = power === first ? 'left' : power === last ? 'right' : 'center';
		context.fillRect(xOf(10 ** power), BOTTOM, 1, 4);
		context.fillText(formatTime(10 ** power), xOf(10 ** power), BOTTOM + 12);
	}
	bars = histogram.map(([from, below, count]) => ({ x: xOf(from), width: xOf(below) - xOf(from), from, below, count }));
	context.fillStyle = theme('accent');
	for (const bar of bars) {
		const height = Math.max(Math.sqrt(bar.count / most) * (BOTTOM - TOP), 3);

		context.fillRect(bar.x, BOTTOM - height, Math.max(bar.width - 1, 1), height);
	}
}

addTooltip(canvas, ({ offsetX }) => {
	const bar = bars.findLast(({ x, width }) => offsetX >= x && offsetX < x + Math.max(width, 3));

	return bar ? [plural(bar.count, 'call'), `${formatTime(bar.from)} to ${formatTime(bar.below)}`] : [];
});
