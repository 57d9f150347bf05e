// The merged call tree, drawn downwards from its root.

const flame = {
	root: { name: 'all', parent: null, children: [], depth: 0, total: trace.total, start: 0 },
	focus: null,
	boxes: [],

	// trace.tree lists the nodes depth first, callees in order of size. A node that stands for
	// several functions has a name in place of an index.
	load() {
		const path = [this.root];

		for (const [depth, index, calls, total, self] of trace.tree) {
			const parent = path[depth - 1], before = parent.children.at(-1);
			const start = before ? before.start + before.total : parent.start;
			const fn = trace.functions[index], name = fn ? fn.name : index;

			path[depth] = { fn, name, parent, children: [], depth, calls, total, self, start };
			parent.children.push(path[depth]);
		}
		this.focus = this.root;
	},

	// The time in matching functions, with a match inside another counted once.
	matchedTime(node = this.root) {
		if (state.matches.has(node.fn))
			return node.total;
		return node.children.reduce((sum, child) => sum + this.matchedTime(child), 0);
	},

	layOut(width) {
		const scale = width / (this.focus.total || 1);
		const place = (node) => {
			if (node.total * scale < 0.75)
				return;
			this.boxes.push({
				node,
				x: (node.start - this.focus.start) * scale,
				y: node.depth * ROW,
				width: node.total * scale,
			});
			node.children.forEach(place);
		};

		this.boxes = [];
		for (let node = this.focus; node; node = node.parent)
			this.boxes.push({ node, x: 0, y: node.depth * ROW, width });
		this.focus.children.forEach(place);
	},

	draw() {
		const canvas = $('flame');

		// The height decides whether there is a scroll bar, and that the width.
		this.layOut(canvas.clientWidth);
		const context = prepare(canvas, this.boxes.reduce((y, box) => Math.max(y, box.y), 0) + ROW);

		this.layOut(canvas.clientWidth);
		for (const box of this.boxes) {
			const { fn, name, depth } = box.node;

			context.globalAlpha = depth < this.focus.depth ? 0.5 : 1;
			drawBox(context, box, fill(fn), depth ? name : `all (${formatTime(trace.total)})`);
		}
		$('flame-reset').disabled = this.focus === this.root;
	},

	zoom(node) {
		this.focus = node;
		if (node.fn)
			select(node.fn);
		else
			this.draw();
	},

	start() {
		this.load();
		$('flame').addEventListener('click', (event) => {
			const box = boxAt(this.boxes, event);

			if (box)
				this.zoom(box.node);
		});
		$('flame-reset').addEventListener('click', () => this.zoom(this.root));
		addTooltip($('flame'), () => this.boxes, ({ node }) => [
			node.name,
			`${formatTime(node.total)} in total, ${percent(node.total, trace.total)} of all`,
			node.depth && `${formatTime(node.self)} self, ${plural(node.calls, 'call')}`,
		]);
	},
};
panels.push(flame);
