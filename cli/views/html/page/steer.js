// Moving about the timeline, by pointer, wheel and keys.
import { bisect, childrenOf, ends, laneAt, lanes, neighbourCall, parents, rowOf, rowStarts, starts } from 'boxes';
import { describeBox } from 'describe';
import { $, addKeys, addTooltip, showTooltip } from 'dom';
import { clamp, formatMoment } from 'format';
import { laneBelow, laneName, yOf } from 'lanes';
import { ROW, placeAt } from 'paint';
import { LAST_NS, WHOLE, choosingBox, state, update, watch } from 'state';
import { drawRange, drawn, framing, gutter, plot, timeAt } from 'timeline';

const DRAG_PIXELS = 4;
const WHEEL_PIXELS_PER_DOUBLING = 200;

const span = () => state.to - state.from;

/** Keeps the moment `pivot` where it is. @param {number} factor */
function zoom(factor, pivot = state.from + span() / 2) {
	const wanted = clamp((factor > 1 ? Math.ceil : Math.floor)(span() * factor), 10, LAST_NS);
	const from = pivot - (pivot - state.from) * wanted / span();

	update({ from, to: from + wanted }, 'move');
}

/** @param {number} ns */
const pan = (ns) => update({ from: state.from + ns, to: state.to + ns }, 'move');

/** Selects a box and zooms to it. @param {number} box */
export function goTo(box) {
	if (box >= 0)
		update({ ...choosingBox(box), ...framing(box) });
}

/** Selects a box, and moves no more than it takes to show it. @param {number} box */
function stepTo(box) {
	if (box < 0)
		return;
	const from = ends[box] < state.from || starts[box] > state.to ? starts[box] - span() / 2 : state.from;
	const view = { from, to: from + span() };

	update({ ...choosingBox(box), ...view, top: plot.topShowing(yOf(rowOf(box), view)) }, 'step');
}

/** @param {number} step */
function sideways(step) {
	const row = rowOf(state.box);

	return clamp(state.box + step, rowStarts[row], rowStarts[row + 1] - 1);
}

/** The first callee in view, or else the last before that. */
function inwards() {
	const [first, end] = childrenOf(state.box);

	return first === end ? -1 : bisect(first, end - 1, (box) => ends[box] >= state.from);
}

/** @param {number} step */
function otherLane(step) {
	const row = lanes[clamp(laneAt(rowOf(state.box)) + step, 0, lanes.length - 1)].firstRow;

	return bisect(rowStarts[row], rowStarts[row + 1] - 1, (box) => ends[box] >= state.from);
}

/** With nothing selected, an arrow selects the first box in view. @param {() => number} next */
const arrow = (next) => () => stepTo(state.box >= 0 ? next() : drawn[0]?.box ?? -1);

/** To the next or the previous call of the selected function. @param {number} step */
export function stepCall(step) {
	if (state.fn >= 0)
		goTo(neighbourCall(state.fn, state.box, step));
}

const showAll = () => update(WHOLE);
const zoomToRange = () => state.end && update({ from: state.start, to: state.end, fitFrom: state.start, fitTo: state.end });
const clearRange = () => update({ start: 0, end: 0 });

addKeys($('timeline'), {
	ArrowLeft: arrow(() => sideways(-1)),
	ArrowRight: arrow(() => sideways(1)),
	ArrowUp: arrow(() => parents[state.box]),
	ArrowDown: arrow(inwards),
	'Shift+ArrowUp': arrow(() => otherLane(-1)),
	'Shift+ArrowDown': arrow(() => otherLane(1)),
	Enter: () => goTo(state.box),
});

addKeys(document.documentElement, {
	w: () => zoom(0.5),
	'+': () => zoom(0.5),
	'=': () => zoom(0.5),
	s: () => zoom(2),
	'-': () => zoom(2),
	a: () => pan(-span() / 4),
	d: () => pan(span() / 4),
	0: showAll,
	f: () => goTo(state.box),
	z: zoomToRange,
	r: () => update({ start: state.from, end: state.to }),
	n: () => stepCall(1),
	p: () => stepCall(-1),
});

// Over the lanes' names the wheel is left to scroll.
plot.canvas.addEventListener('wheel', (event) => {
	const unit = [1, ROW, plot.height][event.deltaMode];
	const across = event.shiftKey ? event.deltaX || event.deltaY : event.deltaX;

	if (event.offsetX < gutter())
		return;
	event.preventDefault();
	showTooltip(event, []);
	if (event.shiftKey || Math.abs(across) > Math.abs(event.deltaY))
		pan(timeAt(across * unit) - timeAt(0));
	else
		zoom(2 ** (event.deltaY * unit / WHEEL_PIXELS_PER_DOUBLING), timeAt(event.offsetX));
}, { passive: false });

/** Where the button went down. @type {number | null} */
let pressedX = null;

/** @param {PointerEvent} event */
function draggedRange({ offsetX }) {
	if (pressedX === null || Math.abs(offsetX - pressedX) <= DRAG_PIXELS)
		return null;
	const [start, end] = [pressedX, offsetX].map((x) => clamp(timeAt(x), state.from, state.to)).sort((a, b) => a - b);

	return { start, end };
}

plot.canvas.addEventListener('pointerdown', (event) => {
	if (event.button)
		return;
	pressedX = event.offsetX;
	plot.canvas.setPointerCapture(event.pointerId);
});
plot.canvas.addEventListener('pointermove', (event) => drawRange(draggedRange(event) ?? state));
plot.canvas.addEventListener('pointerup', (event) => {
	if (pressedX !== null)
		update(draggedRange(event) ?? choosingBox(placeAt(drawn, event)?.box ?? -1));
	pressedX = null;
});
plot.canvas.addEventListener('pointercancel', () => {
	pressedX = null;
	drawRange(state);
});
plot.canvas.addEventListener('dblclick', (event) => goTo(placeAt(drawn, event)?.box ?? -1));

addTooltip(plot.canvas, (event) => {
	const place = placeAt(drawn, event), lane = laneBelow(plot.top + event.offsetY);

	if (event.offsetX < gutter())
		return lane < lanes.length ? [laneName(lane)] : [];
	return place ? [...describeBox(place.box), place.end - place.first > 1 && 'Others share this spot: zoom in.'] : [];
});

$('timeline-reset').addEventListener('click', showAll);
$('range-zoom').addEventListener('click', zoomToRange);
$('range-clear').addEventListener('click', clearRange);
watch(['from', 'to', 'start', 'end'], () => {
	const apart = (state.end - state.start) / 100;

	$('timeline-reset').hidden = state.from === WHOLE.from && state.to === WHOLE.to;
	$('range-zoom').hidden = $('range-clear').hidden = !state.end;
	for (const label of document.querySelectorAll('.range'))
		label.textContent = state.end ? `${formatMoment(state.start, apart)} to ${formatMoment(state.end, apart)}` : '';
});
