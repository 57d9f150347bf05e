// The sortable table of functions. Rows are made a page at a time, so that it opens at once.

const PAGE = 200;
const COLUMNS = [
	{ key: 'name', title: 'Function', format: String },
	{ key: 'calls', title: 'Calls', format: formatCount },
	{ key: 'total', title: 'Total', format: formatTime },
	{ key: 'self', title: 'Self', format: formatTime },
	{ key: 'p50', title: 'Median', format: formatTime },
	{ key: 'p99', title: 'p99', format: formatTime },
	{ key: 'max', title: 'Max', format: formatTime },
];

const table = {
	key: 'self',
	descending: true,
	limit: PAGE,
	rows: new Map(),

	sorted() {
		const { key } = this, sign = this.descending ? -1 : 1;

		return [...state.matches ?? trace.functions].sort(
			(a, b) => sign * (Number(a[key] > b[key]) - Number(a[key] < b[key])));
	},

	makeRow(fn, share) {
		const row = element('tr');

		row.append(...COLUMNS.map(({ key, format }) =>
			element('td', fn[key] === null ? '–' : format(fn[key]))));
		row.cells[0].title = `${fn.name}\n${fn.module}`;
		row.style.setProperty('--colour', colour(fn, 0.55));
		row.style.setProperty('--share', `${100 * share}%`);
		row.tabIndex = 0;
		row.addEventListener('click', () => select(fn));
		row.addEventListener('keydown', (event) => event.key === 'Enter' && select(fn));
		return row;
	},

	refill() {
		const all = this.sorted(), shown = all.slice(0, this.limit);
		const key = this.key === 'name' ? 'self' : this.key;
		const most = all.reduce((value, fn) => Math.max(value, fn[key]), 1);

		this.rows = new Map(shown.map((fn) => [fn, this.makeRow(fn, fn[key] / most)]));
		$('functions').tBodies[0].replaceChildren(...this.rows.values());
		$('table-more').hidden = shown.length === all.length;
		$('table-count').textContent = shown.length < all.length ?
			`${formatCount(shown.length)} of ${formatCount(all.length)}` : formatCount(all.length);
		for (const column of COLUMNS) {
			const order = this.descending ? 'descending' : 'ascending';

			column.cell.ariaSort = column.key === this.key ? order : null;
		}
	},

	// Selecting keeps the rows, and with them the keyboard's focus.
	draw(changes = {}) {
		if (!('selected' in changes) || !this.rows.size)
			this.refill();
		for (const [fn, row] of this.rows)
			row.classList.toggle('selected', fn === state.selected);
	},

	sortBy(key) {
		this.descending = key === this.key ? !this.descending : key !== 'name';
		this.key = key;
		this.draw();
	},

	start() {
		for (const column of COLUMNS) {
			const button = element('button', column.title);

			button.addEventListener('click', () => this.sortBy(column.key));
			column.cell = element('th');
			column.cell.append(button);
			$('functions').tHead.rows[0].append(column.cell);
		}
		$('table-more').addEventListener('click', () => {
			this.limit *= 4;
			this.draw();
		});
	},
};
panels.push(table);
