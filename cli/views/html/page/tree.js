// Merged call trees, and the graphs that are drawn from them.
import { ALL, FORKED, RARE, functions, trace } from 'trace';

// A recursive function has a chain of callers for each level, so their number is a square.
const MOST_CALLERS = 100;

/** A node for each path of functions. Node 0 is the root, and a parent comes before its children. */
export class Tree {
	fns = [ALL];
	parents = [-1];
	calls = [0];
	selves = [0];
	// finish() makes these. The last two are links, with 0 for none.
	totals = new Float64Array();
	firstChildren = new Int32Array();
	siblings = new Int32Array();
	/** @type {Map<number, number>} */
	#byPath = new Map();

	/** Finds or adds a node. @param {number} parent @param {number} fn */
	child(parent, fn) {
		const key = parent * functions.length + fn;
		let node = this.#byPath.get(key);

		if (node === undefined) {
			node = this.fns.push(fn) - 1;
			this.parents.push(parent);
			this.calls.push(0);
			this.selves.push(0);
			this.#byPath.set(key, node);
		}
		return node;
	}

	finish() {
		this.#byPath.clear();
		this.selves[0] = 0;
		this.totals = Float64Array.from(this.selves);
		this.firstChildren = new Int32Array(this.fns.length);
		this.siblings = new Int32Array(this.fns.length);
		for (let node = this.fns.length - 1; node; node--) {
			const parent = this.parents[node];

			this.totals[parent] += this.totals[node];
			this.siblings[node] = this.firstChildren[parent];
			this.firstChildren[parent] = node;
		}
		return this;
	}

	/** For each node, the nearest at or above it whose function passes, or 0. @param {(fn: number) => boolean} passes */
	nearest(passes) {
		const nearest = new Int32Array(this.fns.length);

		for (let node = 1; node < nearest.length; node++)
			nearest[node] = passes(this.fns[node]) ? node : nearest[this.parents[node]];
		return nearest;
	}

	/** The time in these functions, with one inside another counted once. @param {Set<number>} fns */
	timeIn(fns) {
		return this.nearest((fn) => fns.has(fn)).reduce((sum, above, node) => above ? sum + this.selves[node] : sum, 0);
	}

	/** @param {number} fn */
	callsOf(fn) {
		return this.fns.reduce((sum, other, node) => other === fn ? sum + this.calls[node] : sum, 0);
	}
}

export function summaryTree() {
	const tree = new Tree(), path = [0];

	for (let i = 0; i < trace.tree.length; i += 4) {
		const [depth, fn, calls, self] = trace.tree.slice(i, i + 4);
		const node = path[depth] = tree.child(path[depth - 1], fn < 0 ? [RARE, FORKED][-1 - fn] : fn);

		tree.calls[node] += calls;
		tree.selves[node] += self;
	}
	return tree.finish();
}

/** @typedef {{node: number, total: number, calls: number}} Share what a tree's node adds to a frame */

/** A box of a flame graph. Its children are worked out when they are first needed. */
export class Frame {
	/** @type {Frame[] | undefined} */
	#children;

	/**
	 * @param {Tree} tree @param {Frame | null} parent @param {number} fn @param {Share[]} shares
	 * @param {boolean} inverted whether its children are its callers
	 */
	constructor(tree, parent, fn, shares, inverted) {
		this.tree = tree;
		this.parent = parent;
		this.fn = fn;
		this.shares = shares;
		this.inverted = inverted;
		/** @type {number} */
		this.depth = parent ? parent.depth + 1 : 0;
		this.total = shares.reduce((sum, share) => sum + share.total, 0);
		this.calls = shares.reduce((sum, share) => sum + share.calls, 0);
	}

	get self() {
		return this.shares.reduce((sum, { node }) => sum + this.tree.selves[node], 0);
	}

	/** @returns {Generator<Share>} */
	*#below() {
		const { tree } = this;

		for (const share of this.shares) {
			if (!this.inverted) {
				for (let node = tree.firstChildren[share.node]; node; node = tree.siblings[node])
					yield shareOf(tree, node);
			} else if (tree.parents[share.node] > 0 && this.depth < MOST_CALLERS) {
				yield { ...share, node: tree.parents[share.node] };
			}
		}
	}

	/** Heaviest first. @returns {Frame[]} */
	get children() {
		return this.#children ??= [...Map.groupBy(this.#below(), ({ node }) => this.tree.fns[node])]
			.map(([fn, shares]) => new Frame(this.tree, this, fn, shares, this.inverted))
			.sort((a, b) => b.total - a.total || a.fn - b.fn);
	}
}

/** @param {Tree} tree @param {number} node */
const shareOf = (tree, node) => ({ node, total: tree.totals[node], calls: tree.calls[node] });

/** @param {Tree} tree */
export const wholeGraph = (tree) => new Frame(tree, null, ALL, [shareOf(tree, 0)], false);

/**
 * What a function calls and what calls it. In a recursion, the callees begin at the outermost
 * call, and time goes to the callers of the innermost.
 * @param {Tree} tree @param {number} fn
 */
export function sandwich(tree, fn) {
	const nearest = tree.nearest((other) => other === fn), own = new Float64Array(nearest.length);
	const nodes = tree.fns.flatMap((other, node) => other === fn ? node : []);
	const outermost = nodes.filter((node) => !nearest[tree.parents[node]]);

	nearest.forEach((above, node) => { own[above] += tree.selves[node]; });
	return {
		callees: new Frame(tree, null, fn, outermost.map((node) => shareOf(tree, node)), false),
		callers: new Frame(tree, null, fn, nodes.map((node) => ({ ...shareOf(tree, node), total: own[node] })), true),
	};
}
