// Beside the timeline: the selected box and, for the call that the page opens on, its explanation.
import { findHandle, handleOf, kindOf, remarkOf, starts } from 'boxes';
import { describeBox } from 'describe';
import { $, button, element, setLines } from 'dom';
import { formatCount, formatTime } from 'format';
import { choosingFunction, state, update, watch } from 'state';
import { goTo } from 'steer';
import { trace } from 'trace';

export const openingBox = trace.opening ? findHandle(trace.opening.handle) : -1;

/** @param {string[]} titles @param {(string | Node)[][]} rows */
const table = (titles, rows) => element('table',
	element('thead', element('tr', ...titles.map((title) => element('th', title)))),
	element('tbody', ...rows.map((cells) => element('tr', ...cells.map((cell) => element('td', cell))))));

/** @param {import('trace').Difference} difference */
function differenceRow({ name, fn, extra, self, typicalSelf, calls, typicalCalls, offCpu }) {
	const link = button(name, () => update(choosingFunction(fn)));

	link.title = `${name}\n${formatTime(self)} self${offCpu ? `, of which ${formatTime(offCpu)} off the CPU` : ''}` +
		`\n${formatTime(typicalSelf)} in a typical call`;
	return [link, `${extra > 0 ? '+' : ''}${formatTime(extra)}`, formatCount(calls), formatCount(typicalCalls)];
}

/** What `latent report --explain` says. @param {import('trace').Opening} opening */
function explain({ typicalCalls, typical, differences, meanwhile }) {
	if (!differences.length)
		return [element('p', 'The trace lacks this call’s start or end, so it cannot be compared with a typical one.')];
	return [
		element('h3', typicalCalls ?
			`Against a typical call, which takes ${formatTime(typical)} (the mean of ${formatCount(typicalCalls)})` :
			'Where the time went (there is no other call to compare it with)'),
		table(['Function', 'Extra', 'Calls', 'Typical'], differences.map(differenceRow)),
		...meanwhile.length ? [
			element('h3', 'Other threads meanwhile'),
			table(['Function', 'Self', 'TID'], meanwhile.map(({ name, self, tid }) => [name, formatTime(self), String(tid)])),
		] : [],
	];
}

/** A handle holds a call's start, which -r may have cut off. @param {number} box */
function hasHandle(box) {
	const { partial, untimed } = remarkOf(box);

	return !kindOf(box) && !untimed && !(partial && trace.from && starts[box] === trace.from);
}

function draw() {
	const { box } = state;

	$('keys').hidden = box >= 0;
	setLines($('call'), box < 0 ? [] : describeBox(box));
	$('replay').textContent = box >= 0 && hasHandle(box) ? `latent replay --call ${handleOf(box)} ${trace.operand}` : '';
	$('explanation').hidden = openingBox < 0 || box !== openingBox;
	$('opening').hidden = openingBox < 0 || box === openingBox;
}

if (trace.opening)
	$('explanation').append(...explain(trace.opening));
$('opening').addEventListener('click', () => goTo(openingBox));
watch(['box'], draw);
