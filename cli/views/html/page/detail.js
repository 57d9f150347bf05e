// The selected function: where it is, a histogram of its durations and its slowest calls.

const CHART = { height: 170, top: 30, bottom: 150, margin: 8 };

const shellWord = (text) => /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;

const detail = {
	boxes: [],

	drawMarker(context, x, y, label) {
		const flipped = x > context.canvas.clientWidth - 110;

		context.fillStyle = theme.faint;
		context.fillRect(Math.round(x), y - 5, 1, CHART.bottom - y + 5);
		context.textAlign = flipped ? 'right' : 'left';
		context.fillText(label, x + (flipped ? -4 : 5), y);
	},

	// Durations are on a logarithmic scale, and counts on a square-root one, so that outliers show.
	drawHistogram(fn) {
		const canvas = $('histogram'), context = prepare(canvas, CHART.height);
		const log = (ns) => Math.log10(Math.max(ns, 0.5));

		this.boxes = [];
		if (!fn.histogram.length) {
			context.fillStyle = theme.faint;
			context.fillText('No call was timed from entry to exit.', 0, CHART.height / 2);
			return;
		}
		const first = Math.floor(log(fn.histogram[0][0])), last = Math.ceil(log(fn.histogram.at(-1)[1]));
		const scale = (canvas.clientWidth - 2 * CHART.margin) / Math.max(last - first, 1);
		const position = (ns) => CHART.margin + (log(ns) - first) * scale;
		const most = Math.max(...fn.histogram.map((bin) => bin[2]));

		this.drawMarker(context, position(fn.p50), 10, `median ${formatTime(fn.p50)}`);
		this.drawMarker(context, position(fn.p99), 22, `p99 ${formatTime(fn.p99)}`);
		context.fillStyle = theme.accent;
		for (const [low, high, count] of fn.histogram) {
			const x = position(low), width = position(high) - x;
			const height = Math.max(Math.sqrt(count / most) * (CHART.bottom - CHART.top), 3);

			context.fillRect(x, CHART.bottom - height, Math.max(width - 1, 1), height);
			this.boxes.push({ x, y: 0, width, height: CHART.height, low, high, count });
		}
		context.fillStyle = theme.faint;
		context.fillRect(CHART.margin, CHART.bottom, canvas.clientWidth - 2 * CHART.margin, 1);
		for (let power = Math.max(first, 0); power <= last; power += Math.ceil(70 / scale)) {
			context.textAlign = power === first ? 'left' : power === last ? 'right' : 'center';
			context.fillRect(position(10 ** power), CHART.bottom, 1, 4);
			context.fillText(formatTime(10 ** power), position(10 ** power), CHART.bottom + 12);
		}
	},

	makeButton(call) {
		const button = element('button', formatTime(call.duration));

		button.ariaPressed = call === state.call;
		button.title = `Show it in the timeline: ${trace.threads[call.thread].name}`;
		button.addEventListener('click', () => {
			select(call.fn, call);
			timeline.reveal(call);
		});
		return button;
	},

	draw() {
		const fn = state.selected;

		$('detail').hidden = !fn;
		if (!fn)
			return;
		$('detail-name').textContent = fn.name;
		$('detail-place').textContent = [
			fn.module,
			fn.source.split('/').at(-1),
			plural(fn.calls, 'call'),
			fn.unfinished && `${formatCount(fn.unfinished)} unfinished`,
			fn.untimed && `${formatCount(fn.untimed)} untimed`,
			fn.offCpu && `${formatTime(fn.offCpu)} off the CPU`,
		].filter(Boolean).join(' · ');
		$('detail-place').title = fn.source;
		$('slowest').replaceChildren(...fn.slowest.map((call) => this.makeButton(call)));
		$('replay').textContent = state.call ? `latent replay --call ${state.call.id} ${shellWord(trace.file)}` : '';
		this.drawHistogram(fn);
	},

	start() {
		addTooltip($('histogram'), () => this.boxes, ({ low, high, count }) =>
			[plural(count, 'call'), `${formatTime(low)} to ${formatTime(high)}`]);
	},
};
panels.push(detail);
