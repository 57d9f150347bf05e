// The search field, and stepping through the functions that it finds.
import { slowestOf } from 'detail';
import { $, addKeys } from 'dom';
import { currentSum, matches } from 'figures';
import { formatCount, percent, plural } from 'format';
import { choosingFunction, state, update, watch } from 'state';
import { goTo } from 'steer';
import { sortedFunctions } from 'table';

const field = /** @type {HTMLInputElement} */ ($('search'));
/** Whether a step has been taken since the text changed. The first goes to the first match. */
let stepping = false;

/** Goes to the slowest call of the next function in the table's order. @param {number} by */
function step(by) {
	const found = matches() ? sortedFunctions() : [], at = stepping ? found.indexOf(state.fn) : -1;
	const fn = found.at(at < 0 ? Math.min(by, 0) : (at + by) % found.length);

	if (fn === undefined)
		return;
	const [box] = slowestOf(fn);

	stepping = true;
	if (box === undefined)
		update(choosingFunction(fn));
	else
		goTo(box);
}

function draw() {
	const fns = matches(), found = fns ? sortedFunctions() : [], at = found.indexOf(state.fn);
	const { tree } = currentSum();

	if (field.value !== state.search)
		field.value = state.search;
	$('match-previous').hidden = $('match-next').hidden = !found.length;
	$('matches').textContent = !fns ? '' : `${at < 0 ? '' : `${formatCount(at + 1)} of `}` +
		`${plural(found.length, 'function')}, ${percent(tree.timeIn(fns), tree.totals[0])} of the time`;
}

field.addEventListener('input', () => {
	stepping = false;
	update({ search: field.value }, 'search');
});
addKeys(field, { Enter: () => step(1), 'Shift+Enter': () => step(-1) });
addKeys(document.documentElement, {
	'/': () => {
		field.focus();
		field.select();
	},
});
$('match-previous').addEventListener('click', () => step(-1));
$('match-next').addEventListener('click', () => step(1));
watch(['search', 'start', 'end', 'fn', 'sort'], draw);
