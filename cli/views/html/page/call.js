// Beside the timeline: the selected box and, for the call that the page opens on, its explanation.
import { childrenOf, findHandle, handleOf, kindOf, lengthOf, remarkOf, starts } from 'boxes';
import { describeBox } from 'describe';
import { $, button, element, setLines } from 'dom';
import { formatCount, formatTime } from 'format';
import { choosingFunction, state, update, watch } from 'state';
import { goTo } from 'steer';
import { trace } from 'trace';

const STATES = ['computing', 'blocked', 'preempted'];

export const openingBox = trace.opening ? findHandle(trace.opening.handle) : -1;

/** @param {string[]} titles @param {(string | Node)[][]} rows */
const table = (titles, rows) => element('table',
	element('thead', element('tr', ...titles.map((title) => element('th', title)))),
	element('tbody', ...rows.map((cells) => element('tr', ...cells.map((cell) => element('td', cell))))));

/** @param {import('trace').Difference} difference */
function differenceRow({ name, fn, extra, self, typicalSelf, calls, typicalCalls, offCpu }) {
	const link = button(name, () => update(choosingFunction(fn)));

	link.title = `${name}\n${formatTime(self)} self${offCpu ? `, ${formatTime(offCpu)} off the CPU` : ''}` +
		`\n${formatTime(typicalSelf)} in a typical call`;
	return [link, `${extra > 0 ? '+' : ''}${formatTime(extra)}`, formatCount(calls), formatCount(typicalCalls)];
}

/** The longest callee of a box, or -1. @param {number} box */
function longestIn(box) {
	let longest = -1;

	for (let [child, end] = childrenOf(box); child < end; child++) {
		if (!kindOf(child) && (longest < 0 || lengthOf(child) > lengthOf(longest)))
			longest = child;
	}
	return longest;
}

/** Each name leads to its call. @param {import('trace').Opening['path']} path */
function pathRows(path) {
	let caller = openingBox;

	return path.map(({ name, total }) => {
		const box = caller = caller < 0 ? -1 : longestIn(caller);

		return [box < 0 ? name : button(name, () => goTo(box)), formatTime(total)];
	});
}

/** @param {string} title @param {unknown} shown @param {() => Node[]} content */
const section = (title, shown, content) => shown ? [element('h3', title), ...content()] : [];

/** What `latent report --explain` says. @param {import('trace').Opening} opening */
function explain({ path, states = [], waits, typicalCalls, typical, differences, meanwhile }) {
	if (!differences.length)
		return [element('p', 'The trace lacks this call’s start or end, so it cannot be compared with a typical one.')];
	return [
		...section('Most of it was in these, each called by the one above', path.length,
			() => [table(['Function', 'Total'], pathRows(path))]),
		...section('What its thread was doing', states.length,
			() => [element('p', states.map((ns, i) => `${formatTime(ns)} ${STATES[i]}`).join(', '))]),
		...section('Waits', waits.length, () => waits.map((text) => element('p', text))),
		element('h3', typicalCalls ?
			`Against a typical call, which takes ${formatTime(typical)} (the mean of ${formatCount(typicalCalls)})` :
			'Where the time went (there is no other call to compare it with)'),
		table(['Function', 'Extra', 'Calls', 'Typical'], differences.map(differenceRow)),
		...section('Other threads meanwhile', meanwhile.length, () => [
			table(['Function', 'Self', 'TID'], meanwhile.map(({ name, self, tid }) => [name, formatTime(self), String(tid)])),
		]),
	];
}

/** A handle holds a call's start, which -r or an earlier snapshot may have cut off. @param {number} box */
function hasHandle(box) {
	const { partial, continued, untimed } = remarkOf(box);

	return !kindOf(box) && !untimed && !continued && !(partial && trace.from && starts[box] === trace.from);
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
