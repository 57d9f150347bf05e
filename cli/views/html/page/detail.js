// The selected function: where it is, how long it takes, and its slowest calls.
import { slowestCalls } from 'boxes';
import { lengthText } from 'describe';
import { $, button } from 'dom';
import { currentSum } from 'figures';
import { formatTime, plural } from 'format';
import { drawHistogram } from 'histogram';
import { fullName } from 'names';
import { LAST_NS, state, watch } from 'state';
import { goTo, stepCall } from 'steer';
import { functions } from 'trace';

// As many as survey.c keeps of each function.
const SLOWEST_SHOWN = 5;

/** In the selected range, if there is one. @param {number} fn */
export const slowestOf = (fn) => slowestCalls(fn, SLOWEST_SHOWN, state.start, state.end || LAST_NS);

/** @type {Map<number, HTMLElement>} */
let buttons = new Map();

function draw() {
	$('detail').hidden = state.fn < 0;
	if (state.fn < 0)
		return;
	const { module, file, line } = functions[state.fn], figures = currentSum().rows[state.fn];

	$('detail-name').textContent = fullName(state.fn);
	$('detail-place').title = file;
	$('detail-place').textContent = [
		module,
		file && `${file.split('/').at(-1)}${line ? `:${line}` : ''}`,
		plural(figures?.calls ?? 0, 'call') + (figures?.marks ?? ''),
		figures?.offCpu && `${formatTime(figures.offCpu)} off the CPU`,
	].filter(Boolean).join(' · ');
	drawHistogram(figures);
	buttons = new Map(slowestOf(state.fn).map((box) => [box, button(lengthText(box), () => {
		goTo(box);
		$('timeline').scrollIntoView({ block: 'nearest' });
	})]));
	$('slowest').replaceChildren(...buttons.values());
}

$('call-previous').addEventListener('click', () => stepCall(-1));
$('call-next').addEventListener('click', () => stepCall(1));
watch(['fn', 'start', 'end'], draw);
watch(['fn', 'start', 'end', 'box'], () => buttons.forEach((node, box) => { node.ariaPressed = String(box === state.box); }));
