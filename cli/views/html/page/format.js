// Numbers as people read them.

/** @type {[number, string][]} */
const UNITS = [[1e9, 's'], [1e6, 'ms'], [1e3, 'µs']];
const counts = new Intl.NumberFormat('en-US', { maximumFractionDigits: 1 });

/** @param {number} ns */
export function formatTime(ns, digits = 3) {
	const [scale, unit] = UNITS.find(([size]) => Math.abs(ns) >= size * 0.9995) ?? [1, 'ns'];
	const value = Math.round(ns) / scale;

	return `${Math.abs(value) >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits))} ${unit}`;
}

/** A moment, with enough digits to tell it from one that is `apart`. @param {number} ns @param {number} apart */
export const formatMoment = (ns, apart) =>
	formatTime(ns, Math.min(Math.max(Math.ceil(Math.log10(ns / Math.max(apart, 1) + 1)) + 1, 3), 15));

/** @param {number} count */
export const formatCount = (count) => counts.format(count);

/** @param {number} count @param {string} noun */
export const plural = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;

/** @param {number} part @param {number} whole */
export const percent = (part, whole) => `${(100 * part / (whole || 1)).toFixed(1)}%`;

/** @param {number} value @param {number} low @param {number} high `low` wins if they cross */
export const clamp = (value, low, high) => Math.max(Math.min(value, high), low);
