// Links the data, fills the header and starts the panels.

const SLOWEST_SHOWN = 5;

// trace.calls lists the slowest first. The first call of each thread brings the thread's name.
function linkCalls() {
	trace.threads = [];
	for (const fn of trace.functions)
		fn.slowest = [];
	trace.calls = trace.calls.map(([index, thread, start, duration, depth, offCpu, id, note, name]) => {
		const fn = trace.functions[index];
		const call = { fn, thread, start, duration, depth, offCpu, id, note };

		trace.threads[thread] ??= { name };
		if (fn.slowest.length < SLOWEST_SHOWN)
			fn.slowest.push(call);
		return call;
	});
}

function fillHeader() {
	const facts = {
		Duration: formatTime(trace.duration),
		Calls: formatCount(trace.callCount),
		Functions: formatCount(trace.functionCount),
		Threads: formatCount(trace.threadCount),
		'Deepest stack': formatCount(trace.depth),
		'Lost events': formatCount(trace.lost),
	};

	$('command').textContent = $('command').title = trace.command;
	document.title = `${trace.command} – latent`;
	for (const [name, value] of Object.entries(facts)) {
		const fact = element('div');

		fact.append(element('dt', name), element('dd', value));
		$('facts').append(fact);
	}
	$('warnings').append(...trace.warnings.map((text) => element('li', text)));
}

function search() {
	const words = $('search').value.toLowerCase().split(/\s+/).filter(Boolean);
	const found = (fn) => words.every((word) => fn.name.toLowerCase().includes(word));

	update({ matches: words.length ? new Set(trace.functions.filter(found)) : null });
	$('matches').textContent = !state.matches ? '' :
		`${plural(state.matches.size, 'function')}, ${percent(flame.matchedTime(), trace.total)} of the time`;
}

function pressKey(event) {
	if (event.key === '/' && event.target !== $('search')) {
		event.preventDefault();
		$('search').select();
	} else if (event.key === 'Escape') {
		$('search').value = '';
		search();
		flame.zoom(flame.root);
		timeline.zoom(0, trace.duration);
	}
}

readTheme();
linkCalls();
fillHeader();
for (const panel of panels)
	panel.start();
if (trace.functions.length)
	select(table.sorted()[0]);
else
	update({});
$('search').addEventListener('input', search);
addEventListener('keydown', pressKey);
addEventListener('resize', () => update({}));
matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => {
	readTheme();
	update({});
});
