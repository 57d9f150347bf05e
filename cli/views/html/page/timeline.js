// The slowest calls in time, with a lane for each thread.

const LANE_TITLE = 22;
const LANE_ROWS = 64;
const MOST_HEIGHT = 15000;

const timeline = {
	from: 0,
	to: 1,
	calls: [],
	boxes: [],
	lanes: [],
	drag: null,

	// Gives each call in view the first row that is free. Callers come first, so they lie above.
	layOut(width) {
		const scale = width / (this.to - this.from);
		let lane, top = 0;

		this.boxes = [];
		this.lanes = [];
		for (const call of this.calls) {
			const end = call.start + call.duration;

			if (end < this.from || call.start > this.to)
				continue;
			if (lane?.thread !== call.thread) {
				if (top > MOST_HEIGHT && call.thread !== state.call?.thread)
					continue;
				lane = { thread: call.thread, y: top, ends: [] };
				this.lanes.push(lane);
			}
			let row = lane.ends.findIndex((busy) => busy <= call.start);

			if (row < 0)
				row = lane.ends.length;
			if (row >= LANE_ROWS && call !== state.call)
				continue;
			const x = Math.min(Math.max((call.start - this.from) * scale, 0), width - 3);

			lane.ends[row] = end;
			top = lane.y + LANE_TITLE + lane.ends.length * ROW;
			this.boxes.push({
				call,
				x,
				y: lane.y + LANE_TITLE + row * ROW,
				width: Math.min((end - this.from) * scale, width) - x,
			});
		}
		return Math.max(top, ROW);
	},

	drawAxis(context, width, height) {
		const axis = prepare($('axis'), 16), span = this.to - this.from;
		const rough = Math.max(span * 130 / width, 1), power = 10 ** Math.floor(Math.log10(rough));
		const step = power * [1, 2, 5, 10].find((factor) => power * factor >= rough);
		const digits = Math.min(Math.ceil(Math.log10(this.to / step + 1)) + 1, 15);

		axis.fillStyle = theme.faint;
		context.fillStyle = theme.line;
		for (let tick = Math.ceil(this.from / step); tick * step < this.to; tick++) {
			const x = Math.round((tick * step - this.from) / span * width);

			axis.fillText(formatTime(tick * step, Math.max(digits, 3)), x, 8);
			context.fillRect(x, 0, 1, height);
		}
	},

	draw() {
		const canvas = $('timeline'), height = this.layOut(canvas.clientWidth);
		const context = prepare(canvas, height), width = canvas.clientWidth;

		this.layOut(width);
		this.drawAxis(context, width, height);
		context.fillStyle = theme.ink;
		for (const lane of this.lanes)
			context.fillText(trace.threads[lane.thread].name, 4, lane.y + LANE_TITLE / 2 + 1);
		for (const box of this.boxes)
			drawBox(context, box, fill(box.call.fn), box.call.fn.name);
		const chosen = this.boxes.find((box) => box.call === state.call);

		context.strokeStyle = context.fillStyle = theme.accent;
		if (chosen)
			context.strokeRect(chosen.x + 0.5, chosen.y + 0.5, Math.max(chosen.width - 2, 1), ROW - 2);
		context.globalAlpha = 0.2;
		if (this.drag)
			context.fillRect(this.drag.from, 0, this.drag.to - this.drag.from, height);
		$('timeline-reset').disabled = this.from <= 0 && this.to >= trace.duration;
	},

	zoom(from, to) {
		this.from = Math.max(from, 0);
		this.to = Math.max(Math.min(to, trace.duration), this.from + 10);
		this.draw();
	},

	reveal(call) {
		this.zoom(call.start - call.duration / 2, call.start + call.duration * 1.5);
		const plot = $('timeline').parentElement;

		plot.scrollTop = this.boxes.find((box) => box.call === call).y - plot.clientHeight / 2;
		plot.scrollIntoView({ block: 'nearest' });
	},

	release(event) {
		const { from, to } = this.drag, box = boxAt(this.boxes, event);
		const time = (x) => this.from + x / $('timeline').clientWidth * (this.to - this.from);

		this.drag = null;
		if (Math.abs(to - from) > 4)
			this.zoom(time(Math.min(from, to)), time(Math.max(from, to)));
		else if (box)
			select(box.call.fn, box.call);
	},

	start() {
		const canvas = $('timeline');

		this.to = trace.duration || 1;
		this.calls = [...trace.calls].sort((a, b) =>
			a.thread - b.thread || a.start - b.start || b.duration - a.duration || a.depth - b.depth);
		canvas.addEventListener('pointerdown', (event) => {
			if (event.button)
				return;
			this.drag = { from: event.offsetX, to: event.offsetX };
			canvas.setPointerCapture(event.pointerId);
		});
		canvas.addEventListener('pointermove', (event) => {
			if (!this.drag)
				return;
			this.drag.to = event.offsetX;
			this.draw();
		});
		canvas.addEventListener('pointerup', (event) => this.drag && this.release(event));
		canvas.addEventListener('pointercancel', () => { this.drag = null; });
		$('timeline-reset').addEventListener('click', () => this.zoom(0, trace.duration));
		addTooltip(canvas, () => this.boxes, ({ call }) => [
			call.fn.name,
			`${formatTime(call.duration)}, starting at ${formatTime(call.start, 6)}`,
			call.fn.p50 > 0 && `${(call.duration / call.fn.p50).toFixed(1)} times the median`,
			call.offCpu > 0 && `${formatTime(call.offCpu)} off the CPU`,
			call.note,
		]);
	},
};
panels.push(timeline);
