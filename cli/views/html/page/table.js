// The sortable table of functions. Rows are made a page at a time, so that it opens at once.
import { $, addKeys, button, element } from 'dom';
import { currentSum, matches } from 'figures';
import { formatCount, formatTime } from 'format';
import { fitName, fullName } from 'names';
import { colourOf } from 'paint';
import { choosingFunction, state, update, watch } from 'state';
import { functions, trace } from 'trace';

const PAGE = 200;
const LETTER_WIDTH = 7.25;
const ORIGIN_LETTERS = 28;

/** @typedef {import('trace').Figures} Figures @typedef {'calls' | 'total' | 'self' | 'overhead' | 'p50' | 'p99' | 'max'} Figure */
/** @type {{key: Figure, title: string, format: (value: number) => string}[]} */
const ALL_COLUMNS = [
	{ key: 'calls', title: 'Calls', format: formatCount },
	{ key: 'total', title: 'Total', format: formatTime },
	{ key: 'self', title: 'Self', format: formatTime },
	{ key: 'overhead', title: 'Overhead', format: formatTime },
	{ key: 'p50', title: 'Median', format: formatTime },
	{ key: 'p99', title: 'p99', format: formatTime },
	{ key: 'max', title: 'Max', format: formatTime },
];
const COLUMNS = ALL_COLUMNS.filter(({ key }) => key !== 'overhead' || trace.overhead);

const body = $('functions');
const headings = [{ key: 'name', title: 'Function' }, ...COLUMNS].map(({ key, title }) =>
	({ key, cell: element('th', button(title, () => update({ sort: state.sort === key ? `-${key}` : key }))) }));
let limit = PAGE;
/** By function. @type {Map<number, HTMLElement>} */
let shown = new Map();

const sortKey = () => state.sort.replace(/^-/, '');
/** The column that is sorted by, or self time. */
const sortFigure = () => COLUMNS.find(({ key }) => key === sortKey())?.key ?? 'self';

/** The table's functions, in its order. */
export function sortedFunctions() {
	const { rows } = currentSum(), key = sortFigure(), sign = state.sort.startsWith('-') ? -1 : 1;
	const fns = [...matches() ?? rows.keys()].filter((fn) => rows[fn]);

	if (sortKey() === 'name')
		return fns.sort((a, b) => sign * (fullName(a) < fullName(b) ? -1 : 1));
	return fns.sort((a, b) => sign * ((rows[b]?.[key] ?? -1) - (rows[a]?.[key] ?? -1)));
}

/** @param {number} fn @param {string} marks @param {number} letters */
function nameCell(fn, marks, letters) {
	const { origin, module } = functions[fn];
	const name = fitName(fn, Math.max(letters - marks.length - Math.min(origin.length, ORIGIN_LETTERS), 20));
	const cell = element('td', element('div', element('span', name), element('i', origin), element('b', marks)));

	cell.title = `${fullName(fn)}\n${module}`;
	return cell;
}

/** @param {number} fn @param {Figures} figures @param {number} most @param {number} letters */
function makeRow(fn, figures, most, letters) {
	const row = element('tr', nameCell(fn, figures.marks, letters), ...COLUMNS.map(({ key, format }) => {
		const value = figures[key];

		return element('td', value === undefined ? '–' : format(value));
	}));

	row.style.setProperty('--colour', colourOf(fn));
	row.style.setProperty('--share', `${100 * (figures[sortFigure()] ?? 0) / most}%`);
	row.addEventListener('click', () => update(choosingFunction(fn)));
	return row;
}

/** The selected function has a row even if it lies beyond the limit. */
function refill() {
	const { rows } = currentSum(), all = sortedFunctions();
	const most = all.reduce((value, fn) => Math.max(value, rows[fn]?.[sortFigure()] ?? 0), 1);
	const letters = Math.floor((headings[0].cell.clientWidth - 16) / LETTER_WIDTH);

	shown = new Map(all.filter((fn, place) => place < limit || fn === state.fn)
		.map((fn) => [fn, makeRow(fn, /** @type {Figures} */ (rows[fn]), most, letters)]));
	body.replaceChildren();
	shown.forEach((row) => body.append(row));
	$('table-more').hidden = shown.size === all.length;
	$('table-count').textContent = `${shown.size < all.length ? `${formatCount(shown.size)} of ` : ''}${formatCount(all.length)}`;
	for (const { key, cell } of headings) {
		const ascending = state.sort.startsWith('-') !== (key === 'name');

		cell.ariaSort = key !== sortKey() ? null : ascending ? 'ascending' : 'descending';
	}
}

function markSelected() {
	if (state.fn >= 0 && !shown.has(state.fn))
		refill();
	shown.forEach((row, fn) => row.classList.toggle('selected', fn === state.fn));
	const row = shown.get(state.fn), frame = $('table');

	if (row) {
		frame.scrollTop = Math.max(Math.min(frame.scrollTop, row.offsetTop - 2 * row.offsetHeight),
			row.offsetTop + row.offsetHeight - frame.clientHeight);
	}
}

function draw() {
	refill();
	markSelected();
}

/** @param {number} step */
function move(step) {
	const all = sortedFunctions();

	update(choosingFunction(all[Math.max(all.indexOf(state.fn) + step, 0)] ?? -1), 'step');
}

$('headings').append(...headings.map(({ cell }) => cell));
$('table-more').addEventListener('click', () => {
	limit *= 4;
	draw();
});
addKeys($('table'), { ArrowDown: () => move(1), ArrowUp: () => move(-1) });
watch(['start', 'end', 'search', 'sort'], draw);
watch(['fn'], markSelected);
