// Fills the header and shows the opening view. The panels start themselves.
import { tables } from 'boxes';
import { openingBox } from 'call';
import { $, addKeys, element } from 'dom';
import 'flame';
import { formatCount, formatTime, plural } from 'format';
import { forgetTheme } from 'paint';
import 'search';
import { WHOLE, choosingBox, choosingFunction, drawAll, start, update } from 'state';
import { sortedFunctions } from 'table';
import { draw as drawTimeline, framing } from 'timeline';
import { trace } from 'trace';

/** What the page lacks of the trace. */
function omissions() {
	const listed = trace.functions.length;

	return [
		!trace.functionCount && 'There are no calls to show: the trace is empty, or none pass the filters.',
		listed < trace.functionCount &&
			`Of ${plural(trace.functionCount, 'function')}, the page has the ${formatCount(listed)} with the most total time.`,
		tables.count && tables.minNs &&
			`The timeline has every call of ${formatTime(tables.minNs)} or more that the trace kept, and the slowest calls whole, as far as they fit. ` +
			`The rest, with ${plural(tables.foldedCalls, 'call')}, is drawn as folded time. For more, make a page with -r, -F or --call.`,
		!tables.count && trace.functionCount &&
			'The timeline is left out, since the trace has too many stacks. Make a page with --thread or -r.',
	].flatMap((text) => text || []);
}

function fillHeader() {
	const facts = {
		Duration: formatTime(trace.duration),
		...trace.overhead ? { 'Recording cost': formatTime(trace.overhead) } : {},
		Calls: formatCount(trace.callCount),
		Functions: formatCount(trace.functionCount),
		Threads: formatCount(trace.threadCount),
		'Deepest stack': formatCount(trace.depth),
		'Lost events': formatCount(trace.lost),
		...trace.snapshot !== undefined && { Snapshot: trace.snapshot || 'on request' },
	};

	$('command').textContent = $('command').title = trace.command;
	document.title = `${trace.command} – latent`;
	$('facts').append(...Object.entries(facts).map(([name, value]) => element('div', element('dt', name), element('dd', value))));
	$('warnings').replaceChildren(...[...trace.warnings, ...omissions()].map((text) => element('li', text)));
}

fillHeader();
start(openingBox < 0 ? choosingFunction(sortedFunctions()[0] ?? -1) : { ...choosingBox(openingBox), ...framing(openingBox) });

addKeys(document.documentElement, {
	Escape: () => {
		update({ ...WHOLE, search: '', start: 0, end: 0, box: -1, flame: '', callers: '', callees: '' });
		$('search').blur();
	},
});
addEventListener('resize', drawAll);
new ResizeObserver(drawTimeline).observe($('timeline'));
matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => {
	forgetTheme();
	drawAll();
});
