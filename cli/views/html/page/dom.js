// Elements. Text from the trace only ever reaches the page as text nodes and through fillText().

/** @typedef {(string | false | 0 | undefined)[]} Lines those that are no text are left out */

/** @param {string} id */
export const $ = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {...(string | Node)} children
 */
export function element(tag, ...children) {
	const node = document.createElement(tag);

	node.append(...children);
	return node;
}

/** @param {string} text @param {() => void} act */
export function button(text, act) {
	const node = element('button', text);

	node.addEventListener('click', act);
	return node;
}

/** @param {HTMLElement} parent @param {Lines} lines */
export function setLines(parent, lines) {
	parent.replaceChildren(...lines.flatMap((line) => line ? element('div', line) : []));
}

/** Shows the lines beside the pointer, or with none hides them. @param {MouseEvent} event @param {Lines} lines */
export function showTooltip(event, lines) {
	const tooltip = $('tooltip');

	tooltip.hidden = !lines.length;
	setLines(tooltip, lines);
	const left = Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 20);
	const below = event.clientY + 18 + tooltip.offsetHeight < innerHeight;

	tooltip.style.left = `${Math.max(left, 0)}px`;
	tooltip.style.top = `${event.clientY + (below ? 18 : -10 - tooltip.offsetHeight)}px`;
}

/** @param {HTMLElement} target @param {(event: MouseEvent) => Lines} describe */
export function addTooltip(target, describe) {
	target.addEventListener('mousemove', (event) => showTooltip(event, describe(event)));
	target.addEventListener('mouseleave', (event) => showTooltip(event, []));
}

/**
 * Runs the action for a key, such as "f" or "Shift+ArrowUp". The browser keeps its own shortcuts,
 * and a text field keeps its letters.
 * @param {HTMLElement} target @param {Record<string, () => void>} actions
 */
export function addKeys(target, actions) {
	target.addEventListener('keydown', (event) => {
		const letter = event.key.length === 1;
		const act = actions[letter ? event.key.toLowerCase() : `${event.shiftKey ? 'Shift+' : ''}${event.key}`];

		if (!act || event.ctrlKey || event.metaKey || event.altKey ||
		    (letter && event.target instanceof HTMLInputElement))
			return;
		event.preventDefault();
		event.stopPropagation();
		act();
	});
}
