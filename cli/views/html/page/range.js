// Adds up the timeline's boxes in a range of time, by the rules of `latent report -r`.
import { boxesBetween, busyIn, ends, fnOf, kindOf, labels, lengthOf, noteOf, parents, remarkOf, rowStarts, starts } from 'boxes';
import { NOTE } from 'decode';
import { FOLDED, functions, isListed } from 'trace';
import { Tree } from 'tree';

const BINS_PER_DOUBLING = 4;

/** A function's figures in the range. Percentiles are worked out when they are first needed. */
class Row {
	calls = 0;
	total = 0;
	self = 0;
	offCpu = 0;
	partial = 0;
	unfinished = 0;
	untimed = 0;
	incomplete = false;
	/** @type {number[]} */
	durations = [];
	/** @type {Float64Array | undefined} */
	#sorted;

	get sorted() {
		return this.#sorted ??= new Float64Array(this.durations).sort();
	}

	/** @param {number} share @returns {number | undefined} */
	percentile(share) {
		return this.sorted[Math.ceil(share * this.sorted.length) - 1];
	}

	get p50() { return this.percentile(0.5); }
	get p99() { return this.percentile(0.99); }
	get max() { return this.percentile(1); }

	get histogram() {
		/** @type {[number, number, number][]} */
		const bins = [];

		for (const ns of this.sorted) {
			if (!bins.length || ns >= bins[bins.length - 1][1]) {
				const width = Math.max(2 ** Math.floor(Math.log2(ns)) / BINS_PER_DOUBLING, 1);

				bins.push([ns - ns % width, ns - ns % width + width, 0]);
			}
			bins[bins.length - 1][2]++;
		}
		return bins;
	}

	get marks() {
		return [
			this.untimed && (this.untimed === this.calls ? 'untimed' : 'some untimed'),
			this.partial && 'partial',
			this.unfinished && `${this.unfinished} unfinished`,
			this.incomplete && 'incomplete',
		].map((mark) => mark ? ` [${mark}]` : '').join('');
	}
}

export class RangeSum {
	tree = new Tree();
	/** By function. @type {(Row | undefined)[]} */
	rows = new Array(functions.length);
	/** The tree's node for each call that has been added. */
	#nodes = new Int32Array(labels.length);
	/** By node: whether it lies within a call of its own function. */
	#recursive = [false];

	/** @param {number} from @param {number} to */
	constructor(from, to) {
		this.from = from;
		this.to = to;
		for (let row = 0; row + 1 < rowStarts.length; row++) {
			for (let [box, end] = boxesBetween(row, from, to); box < end; box++)
				this.#add(box);
		}
		this.tree.finish().fns.forEach((fn, node) => {
			const row = this.rows[fn];

			if (row)
				row.self += this.tree.selves[node];
		});
		if (this.rows[FOLDED])
			this.#markFolded();
	}

	/** Callers come first, since their rows do. @param {number} box */
	#add(box) {
		const ns = Math.min(ends[box], this.to) - Math.max(starts[box], this.from);
		const parent = parents[box] < 0 ? 0 : this.#nodes[parents[box]];

		if (fnOf(box) >= 0)
			this.#addCall(box, parent, ns);
		else if (kindOf(box) === 'folded')
			this.#addFold(box, parent, lengthOf(box) ? ns / lengthOf(box) : 1);
		else if (kindOf(box) === 'suspended')
			this.tree.selves[parent] -= ns;
	}

	/** Moves time from a node to a child, and returns that. @param {number} parent @param {number} fn @param {number} ns @param {number} calls */
	#descend(parent, fn, ns, calls) {
		const { tree } = this, node = tree.child(parent, fn), row = this.rows[fn] ??= new Row();

		if (node === this.#recursive.length) {
			let above = parent;

			while (above && tree.fns[above] !== fn)
				above = tree.parents[above];
			this.#recursive.push(above > 0);
		}
		tree.selves[parent] -= ns;
		tree.selves[node] += ns;
		tree.calls[node] += calls;
		row.calls += calls;
		row.total += this.#recursive[node] ? 0 : ns;
		return node;
	}

	/** @param {number} box @param {number} parent @param {number} ns */
	#addCall(box, parent, ns) {
		const remark = remarkOf(box), partial = remark.partial || starts[box] < this.from;
		const row = this.rows[fnOf(box)] ??= new Row();

		this.#nodes[box] = this.#descend(parent, fnOf(box), ns, partial ? 0 : 1);
		if (partial)
			row.partial++;
		else if (remark.untimed)
			row.untimed++;
		else if (remark.cut || ends[box] > this.to)
			row.unfinished++;
		else
			row.durations.push(ns);
	}

	/** Where the range cuts a fold, its calls are taken to be spread evenly. @param {number} box @param {number} parent @param {number} share */
	#addFold(box, parent, share) {
		if (noteOf(box, NOTE.calls) || busyIn(box)) {
			this.#descend(parent, FOLDED, Math.round(share * busyIn(box)),
				Math.round(share * noteOf(box, NOTE.calls)));
		}
	}

	/** A function may have calls in the range's folds unless the timeline has all of its calls. */
	#markFolded() {
		const kept = new Float64Array(functions.length);

		for (let box = 0; box < labels.length; box++) {
			if (fnOf(box) >= 0 && !remarkOf(box).partial)
				kept[fnOf(box)]++;
		}
		this.rows.forEach((row, fn) => {
			if (row && isListed(fn))
				row.incomplete ||= kept[fn] < functions[fn].calls;
		});
	}
}
