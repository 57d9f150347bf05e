// Flame graphs, drawn downwards: of everything, and of the selected function's callers and callees.
import { $, addKeys, addTooltip } from 'dom';
import { bestTreeFor, currentSum, remember } from 'figures';
import { formatCount, formatTime, percent, plural } from 'format';
import { fitName } from 'names';
import { ROW, colourOf, drawBox, drawLabel, drawOutline, fillOf, marked, nameIn, placeAt } from 'paint';
import { Plot } from 'plot';
import { choosingFunction, state, update, watch } from 'state';
import { functions } from 'trace';
import { sandwich, wholeGraph } from 'tree';

/** @typedef {import('tree').Frame} Frame @typedef {{frame: Frame, x: number, width: number}} Slot */

const THINNEST = 0.5;
const NAME_LETTERS = 200;

/** @param {Frame} frame */
function lineage(frame) {
	const frames = [];

	for (let at = /** @type {Frame | null} */ (frame); at; at = at.parent)
		frames.push(at);
	return frames.reverse();
}

/** Where no time was seen, as for untimed calls, width is calls. @param {Slot} slot */
function childSlots({ frame, x, width }) {
	const key = frame.total > 0 ? 'total' : 'calls';
	const whole = frame.children.reduce((sum, child) => sum + child[key], 0);
	const scale = width / Math.max(frame[key], whole, 1);

	return frame.children.map((child) => {
		const slot = { frame: child, x, width: child[key] * scale };

		x += slot.width;
		return slot;
	}).filter((slot) => slot.width >= THINNEST);
}

/** The slots of each depth, with `focus` and those above it at the full width. @param {Frame} focus @param {number} width */
function layOut(focus, width) {
	const levels = lineage(focus).map((frame) => [{ frame, x: 0, width }]);

	for (let next; (next = levels[levels.length - 1].flatMap(childSlots)).length;)
		levels.push(next);
	return levels;
}

/** @param {Frame} frame @returns {import('dom').Lines} */
function describe(frame) {
	const [root] = lineage(frame);

	return [
		fitName(frame.fn, NAME_LETTERS) + functions[frame.fn].origin,
		`${formatTime(frame.total)} in total, ${percent(frame.total, root.total)} of ${fitName(root.fn, 30)}`,
		frame.inverted ? `${plural(frame.calls, 'call')} of ${fitName(root.fn, 30)}` :
			frame.calls && `${formatTime(frame.self)} self, ${plural(frame.calls, 'call')}`,
	];
}

class FlameGraph {
	/** What the canvas shows. @type {(Slot & {y: number})[]} */
	drawn = [];
	/** Where the arrow keys are. @type {Frame | undefined} */
	#cursor;
	#layOut = remember(layOut);

	/** @param {'flame' | 'callers' | 'callees'} id also its key in the state @param {() => Frame} root */
	constructor(id, root) {
		this.id = id;
		this.root = root;
		this.plot = new Plot($(id), (top) => this.draw(top));
		this.plot.canvas.addEventListener('click', (event) => this.#zoom(placeAt(this.drawn, event)?.frame));
		addTooltip(this.plot.canvas, (event) => {
			const place = placeAt(this.drawn, event);

			return place ? describe(place.frame) : [];
		});
		addKeys($(id), {
			ArrowUp: () => this.#move((frame) => frame.parent),
			ArrowDown: () => this.#move((frame) => frame.children[0]),
			ArrowLeft: () => this.#move((frame) => frame.parent?.children[frame.parent.children.indexOf(frame) - 1]),
			ArrowRight: () => this.#move((frame) => frame.parent?.children[frame.parent.children.indexOf(frame) + 1]),
			Enter: () => this.#zoom(this.#cursor),
		});
		$(`${id}-reset`).addEventListener('click', () => update({ [id]: '' }));
	}

	/** As far as the state's path leads in this graph. */
	get focus() {
		let frame = this.root();

		for (const fn of state[this.id].split('.')) {
			const child = frame.children.find((each) => String(each.fn) === fn);

			if (!child)
				break;
			frame = child;
		}
		return frame;
	}

	/** In the graph of everything, this selects the function too. @param {Frame | undefined} frame */
	#zoom(frame) {
		if (!frame)
			return;
		const path = lineage(frame).slice(1).map(({ fn }) => fn).join('.');

		update({ ...this.id === 'flame' && choosingFunction(frame.fn), [this.id]: path });
	}

	/** @param {(frame: Frame) => Frame | null | undefined} next */
	#move(next) {
		const from = this.#cursor && lineage(this.#cursor)[0] === this.root() ? this.#cursor : this.focus;

		this.#cursor = next(from) ?? from;
		$(`${this.id}-status`).textContent = describe(this.#cursor).filter(Boolean).join(' · ');
		this.draw(this.plot.topShowing(this.#cursor.depth * ROW));
	}

	draw(top = this.plot.top) {
		const { focus, plot } = this, levels = this.#layOut(focus, plot.measure().width), marks = marked();
		const context = plot.prepare(levels.length * ROW, top);

		this.drawn = levels.slice(Math.floor(plot.top / ROW), Math.ceil((plot.top + plot.height) / ROW))
			.flat().map((slot) => ({ ...slot, y: slot.frame.depth * ROW - plot.top }));
		for (const place of this.drawn) {
			const { fn, depth, total } = place.frame;

			context.globalAlpha = depth < focus.depth ? 0.5 : 1;
			context.fillStyle = this.id === 'flame' || !depth ? fillOf(fn, marks) : colourOf(fn);
			drawBox(context, place);
			drawLabel(context, place, (room) => nameIn(fn, room) + (depth ? '' : ` (${formatTime(total)})`));
			if (place.frame === this.#cursor)
				drawOutline(context, place);
		}
		$(`${this.id}-reset`).hidden = !focus.parent;
	}
}

const graphOf = remember(wholeGraph), sandwichOf = remember(sandwich), treeOf = remember(bestTreeFor);
const currentSandwich = () => sandwichOf(treeOf(state.fn, currentSum()), state.fn);

export const flame = new FlameGraph('flame', () => graphOf(currentSum().tree));
export const callers = new FlameGraph('callers', () => currentSandwich().callers);
export const callees = new FlameGraph('callees', () => currentSandwich().callees);

function drawSandwich() {
	$('sandwich').hidden = state.fn < 0;
	if (state.fn < 0)
		return;
	const seen = currentSandwich().callers.calls, all = currentSum().rows[state.fn]?.calls ?? 0;

	$('callers-status').textContent = $('callees-status').textContent =
		seen < all ? `From ${formatCount(seen)} of its ${plural(all, 'call')}` : '';
	callers.draw();
	callees.draw();
}

watch(['start', 'end', 'fn', 'search', 'flame'], () => flame.draw());
watch(['start', 'end', 'fn', 'search', 'callers', 'callees'], drawSandwich);
