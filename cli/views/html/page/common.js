// The trace, the state that the panels share, and drawing. Text from the trace only ever reaches
// the page through textContent and fillText.

/** @type {(id: string) => any} */
const $ = (id) => document.getElementById(id);
const trace = JSON.parse($('data').textContent);
const ROW = 20;

const state = {
	selected: null, // a function
	call: null, // one of its calls
	matches: null, // the set of functions that the search found
};
const panels = [];

function update(changes) {
	Object.assign(state, changes);
	for (const panel of panels)
		panel.draw(changes);
}

function select(fn, call = fn.slowest[0] ?? null) {
	update({ selected: fn, call });
}

function element(tag, text = '') {
	const node = document.createElement(tag);

	node.textContent = text;
	return node;
}

function formatTime(ns, digits = 3) {
	/** @type {[number, string][]} */
	const units = [[1e9, 's'], [1e6, 'ms'], [1e3, 'µs']];
	const [scale, unit] = units.find(([size]) => ns >= size * 0.9995) ?? [1, 'ns'];
	const value = ns / scale;

	return `${value >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits))} ${unit}`;
}

const formatCount = (count) => count.toLocaleString('en-US');
const plural = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;
const percent = (part, whole) => `${(100 * part / (whole || 1)).toFixed(1)}%`;

const theme = {};

function readTheme() {
	const style = getComputedStyle(document.documentElement);

	for (const name of ['ink', 'faint', 'line', 'accent', 'muted', 'lightness', 'mono'])
		theme[name] = style.getPropertyValue(`--${name}`);
}

// A function keeps its colour in every panel, and from one trace to the next.
function colour(fn, alpha = 1) {
	fn.hue ??= [...fn.name].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 9973, 7);
	return `hsl(${165 + fn.hue % 110} 62% ${theme.lightness} / ${alpha})`;
}

function fill(fn) {
	if (!fn || (state.matches && !state.matches.has(fn)))
		return theme.muted;
	return state.matches || fn === state.selected ? `hsl(34 92% ${theme.lightness})` : colour(fn);
}

// Sizes and clears a canvas, and returns its context in CSS pixels.
function prepare(canvas, height) {
	canvas.style.height = `${height}px`;
	const scale = Math.min(devicePixelRatio, 16000 / height);

	canvas.width = canvas.clientWidth * scale;
	canvas.height = height * scale;
	const context = canvas.getContext('2d');

	context.scale(scale, scale);
	context.font = `11px ${theme.mono}`;
	context.textBaseline = 'middle';
	return context;
}

function drawBox(context, { x, y, width }, style, label) {
	context.fillStyle = style;
	context.beginPath();
	context.roundRect(x, y, Math.max(width - 1, 1), ROW - 1, 3);
	context.fill();
	if (width < 30)
		return;
	const room = Math.floor((width - 9) / context.measureText('m').width);

	context.fillStyle = theme.ink;
	context.fillText(label.length > room ? `${label.slice(0, room - 1)}…` : label,
		x + 4, y + ROW / 2, width - 8);
}

function boxAt(boxes, { offsetX, offsetY }) {
	return boxes.findLast(({ x, y, width, height = ROW }) =>
		offsetX >= x && offsetX < x + Math.max(width, 3) && offsetY >= y && offsetY < y + height);
}

// Shows the lines that describe(box) gives for the box of boxes() under the pointer.
function addTooltip(canvas, boxes, describe) {
	const tooltip = $('tooltip');

	canvas.addEventListener('mouseleave', () => { tooltip.hidden = true; });
	canvas.addEventListener('mousemove', (event) => {
		const box = boxAt(boxes(), event);

		tooltip.hidden = !box;
		if (!box)
			return;
		tooltip.replaceChildren(...describe(box).filter(Boolean).map((line) => element('div', line)));
		const left = Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 20);
		const below = event.clientY + 18 + tooltip.offsetHeight < innerHeight;

		tooltip.style.left = `${Math.max(left, 0)}px`;
		tooltip.style.top = `${event.clientY + (below ? 18 : -10 - tooltip.offsetHeight)}px`;
	});
}
