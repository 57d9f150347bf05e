// Fitting names into their room, and finding them.
import { functions, trace } from 'trace';

/** @param {string} name */
function withoutTemplates(name) {
	let depth = 0, bare = '';

	for (const piece of name.split(/(operator ?(?:<=>|<<|>>|->|<|>)|[<>])/)) {
		if (piece === '<')
			depth++;
		else if (piece === '>' && depth)
			depth--;
		else if (!depth)
			bare += piece;
	}
	return bare;
}

/** @param {string} text @param {number} room */
export const cut = (text, room) => text.length > room ? `${text.slice(0, Math.max(room - 1, 0))}…` : text;

/** By function: its name without templates, split into its scopes and its own name. @type {string[][]} */
const scopes = [];

/**
 * The name in `room` letters. It is shortened as on a terminal unless that would cut into the
 * function's own name; then its outer scopes go.
 * @param {number} fn @param {number} room
 */
export function fitName(fn, room) {
	const { name, shorter } = functions[fn];

	if (name.length <= room)
		return name;
	const parts = scopes[fn] ??= withoutTemplates(name).split('::'), own = parts[parts.length - 1];
	const tails = parts.map((_, i) => `${i ? '…' : ''}${parts.slice(i).join('::')}`);

	return [...shorter.filter((text) => text.includes(own) || own === name), ...tails, own].find((text) => text.length <= room) ??
		cut(own, room);
}

/** @param {number} fn */
export const fullName = (fn) => functions[fn].name + functions[fn].origin;

/** What follows the shortened name of a lambda, and keeps it apart from the others. */
const DIGEST = /(?<=\S)#[0-9a-f]{4}(?!\S)/;

/**
 * The page knows no digest of a name that it never shortens, nor of one with its origin.
 * @param {number} fn @param {string} digest
 */
const fitsDigest = (fn, digest) => functions[fn].origin || functions[fn].shorter.every((text) => text.endsWith(digest));

/** What a search looks in, for each function. @type {string[] | undefined} */
let haystacks;

/** @param {string} haystack @param {string[]} pieces */
function holdsInOrder(haystack, pieces) {
	let at = 0;

	return pieces.every((piece) => {
		const found = haystack.indexOf(piece, at);

		at = found + piece.length;
		return found >= 0;
	});
}

/**
 * The functions whose names hold every word of `text`, in any case. Where a terminal has shortened
 * a name, at "<>" or "...", anything may stand, as at "*". A row's marks are passed over.
 * A whole symbol finds its function too.
 * @param {string} text
 */
export function findFunctions(text) {
	const digest = DIGEST.exec(text)?.[0] ?? '';
	const words = text.replace(DIGEST, '').replace(/(?<=\S)( +\[[^[\]]*\])+\s*$/, '').toLowerCase().split(/\s+/)
		.map((word) => word.replaceAll('<>', '<*>').split(/\.\.\.|…|\*/));

	haystacks ??= trace.functions.map(({ name, origin, aliases }) =>
		`${name}${origin}\n${withoutTemplates(name)}\n${aliases}`.toLowerCase());
	return haystacks.flatMap((haystack, fn) =>
		functions[fn].symbol === text.trim() ||
		(fitsDigest(fn, digest) && words.every((pieces) => holdsInOrder(haystack, pieces))) ? fn : []);
}
