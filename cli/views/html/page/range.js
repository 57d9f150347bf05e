// Adds up the timeline's boxes in a range of time, by the rules of `latent report -r`.
import {
	boxesBetween, busyIn, childrenOf, ends, fnOf, kindOf, labels, lengthOf, noteOf, overheads, parents, remarkOf,
	rowStarts, starts, tables,
} from 'boxes';
import { NOTE } from 'decode';
import { formatCount } from 'format';
import { FOLDED, FORKED, functions, isListed } from 'trace';
import { Tree } from 'tree';

const BINS_PER_DOUBLING = 4;

/** A function's figures in the range. Percentiles are worked out when they are first needed. */
class Row {
	calls = 0;
	total = 0;
	self = 0;
	overhead = 0;
	offCpu = 0;
	partial = 0;
	unfinished = 0;
	lost = 0;
	clipped = 0;
	untimed = 0;
	incomplete = false;
	/** @type {number[]} */
	durations = [];
	/** @type {Float64Array | undefined} */
	#sorted;

	/** @param {number} fn */
	constructor(fn) {
		this.fn = fn;
	}

	get sorted() {
		return this.#sorted ??= new Float64Array(this.durations).sort();
	}

	/** Losses strike long calls first, so those that they spare are not typical. @param {number} share */
	percentile(share) {
		return this.sorted.length < this.lost ? undefined : this.sorted.at(Math.ceil(share * this.sorted.length) - 1);
	}

	get p50() { return this.percentile(0.5); }
	get p99() { return this.percentile(0.99); }
	get max() { return this.sorted.at(-1); }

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
		return functions[this.fn].lastingMarks + [
			this.untimed && (this.untimed === this.calls ? 'untimed' : 'some untimed'),
			this.partial && 'partial',
			this.unfinished && `${formatCount(this.unfinished)} unfinished`,
			this.clipped && `${formatCount(this.clipped)} clipped`,
			this.incomplete && 'incomplete',
		].map((mark) => mark ? ` [${mark}]` : '').join('');
	}
}

/** @param {number} box @param {number} from @param {number} to */
const overlap = (box, from, to) => Math.max(Math.min(ends[box], to) - Math.max(starts[box], from), 0);

/** A call's time between two moments, less that of its callees and of being parked. @param {number} box @param {number} from @param {number} to */
function ownTime(box, from, to) {
	let ns = overlap(box, from, to);

	for (let [child, end] = childrenOf(box); child < end; child++) {
		if (kindOf(child) === 'folded')
			ns -= overlap(child, from, to) * busyIn(child) / (lengthOf(child) || 1);
		else if (fnOf(child) >= 0 || kindOf(child) === 'suspended')
			ns -= overlap(child, from, to);
	}
	return ns;
}

export class RangeSum {
	tree = new Tree();
	/** By function. @type {(Row | undefined)[]} */
	rows = new Array(functions.length);
	/** The tree's node for each call that has been added. */
	#nodes = new Int32Array(labels.length);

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
		const ns = overlap(box, this.from, this.to);
		const parent = parents[box] < 0 ? 0 : this.#nodes[parents[box]];

		if (fnOf(box) >= 0)
			this.#addCall(box, parent, ns);
		else if (kindOf(box) === 'folded')
			this.#addFold(box, parent, lengthOf(box) ? ns / lengthOf(box) : 1);
		else if (kindOf(box) === 'suspended')
			this.tree.selves[parent] -= ns;
	}

	/**
	 * Moves a box's time from a node to a child, and returns that.
	 * @param {number} parent @param {Row} row @param {number} ns @param {number} overhead @param {number} calls
	 */
	#descend(parent, row, ns, overhead, calls) {
		const { tree } = this, node = tree.child(parent, row.fn);

		tree.selves[parent] -= ns;
		tree.selves[node] += ns - overhead;
		tree.calls[node] += calls;
		row.calls += calls;
		row.overhead += overhead;
		return node;
	}

	/**
	 * Where the range cuts a call, its overhead is taken to be spread evenly over its own time.
	 * @param {number} box @param {number} parent @param {number} ns
	 */
	#addCall(box, parent, ns) {
		const remark = remarkOf(box), partial = remark.partial || starts[box] < this.from;
		const row = this.rows[fnOf(box)] ??= new Row(fnOf(box));
		const share = ns < lengthOf(box) ? ownTime(box, this.from, this.to) / (ownTime(box, 0, Infinity) || 1) : 1;

		if (remark.inherited && !parent) {
			parent = this.tree.child(0, FORKED);
			this.tree.selves[parent] += ns;
		}
		row.total += tables.labels[labels[box]][2] ? 0 : ns;
		this.#nodes[box] = this.#descend(parent, row, ns, Math.round(share * overheads[box]), partial ? 0 : 1);
		if (partial)
			row.partial++;
		else if (ends[box] > this.to)
			row.clipped++;
		else if (remark.untimed)
			row.untimed++;
		else if (remark.cut)
			row.unfinished++;
		else
			row.durations.push(ns);
		row.lost += remark.lost;
	}

	/** Where the range cuts a fold, its calls are taken to be spread evenly. @param {number} box @param {number} parent @param {number} share */
	#addFold(box, parent, share) {
		if (!noteOf(box, NOTE.calls) && !busyIn(box))
			return;
		const [ns, overhead, calls] = [busyIn(box), overheads[box], noteOf(box, NOTE.calls)].map((all) => Math.round(share * all));
		const row = this.rows[FOLDED] ??= new Row(FOLDED);

		this.#descend(parent, row, ns, overhead, calls);
		row.total += ns;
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
