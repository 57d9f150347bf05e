// A box of the timeline in words, which are those of `latent replay`.
import { KINDS, busyIn, depthOf, fnOf, kindOf, labels, lengthOf, noteOf, overheads, remarkOf, starts, textOf, threadOf } from 'boxes';
import { NOTE } from 'decode';
import { formatCount, formatMoment, formatTime, plural } from 'format';
import { fitName } from 'names';
import { nameIn } from 'paint';
import { functions, trace } from 'trace';

const NAME_LETTERS = 200;

/** @param {number} box */
function eventText(box) {
	const calls = noteOf(box, NOTE.calls), events = noteOf(box, NOTE.events);

	switch (kindOf(box)) {
	case 'folded':
		return `${[calls && plural(calls, 'call'), events && plural(events, 'event')].filter(Boolean).join(' and ')} folded`;
	case 'lost':
		return `${plural(events, 'event')} lost`;
	case 'mark':
		return `mark: ${textOf(box, NOTE.text)}`;
	default:
		return textOf(box, NOTE.text) || KINDS[labels[box]].title;
	}
}

/** @param {number} box */
function valuesText(box) {
	const given = textOf(box, NOTE.text), result = textOf(box, NOTE.result);

	return given || result ? `(${given})${result && ` = ${result}`}` : '';
}

/** What is written in a box. @param {number} box @param {number} room */
export function labelOf(box, room) {
	if (kindOf(box))
		return eventText(box);
	const values = valuesText(box);

	return values ? fitName(fnOf(box), room) + values : nameIn(fnOf(box), room);
}

/** @param {number} box @returns {import('dom').Lines} */
function callLines(box) {
	const { p50 } = functions[fnOf(box)], { partial, inherited, tail, untimed, ending } = remarkOf(box);

	return [
		p50 && !partial && lengthOf(box) >= 2 * p50 && `${formatCount(lengthOf(box) / p50)} times the median`,
		trace.overhead && overheads[box] && `${formatTime(overheads[box])} of recording cost outside its callees`,
		noteOf(box, NOTE.offCpu) && `${formatTime(noteOf(box, NOTE.offCpu))} off the CPU`,
		[partial && (inherited ? 'inherited' : 'began earlier'), tail && 'tail call', untimed && 'untimed', ending].filter(Boolean).join(', '),
	];
}

/** Its length, as far as that is known. @param {number} box */
export function lengthText(box) {
	const { partial, cut, untimed } = remarkOf(box);

	return untimed ? 'untimed' : `${partial || cut ? '≥ ' : ''}${formatTime(lengthOf(box))}`;
}

/** @param {number} box @returns {import('dom').Lines} */
export function describeBox(box) {
	const thread = threadOf(box), fn = fnOf(box), length = lengthOf(box);

	return [
		fn < 0 ? eventText(box) : fitName(fn, NAME_LETTERS) + functions[fn].origin + valuesText(box),
		`${length || fn >= 0 ? `${lengthText(box)}, ` : ''}at ${formatMoment(starts[box], length / 10)}`,
		`depth ${depthOf(box)} in ${thread.name || 'thread'} ${thread.tid}`,
		...fn < 0 ? [noteOf(box, NOTE.calls) && `${formatTime(busyIn(box))} in those calls`] : callLines(box),
	];
}
