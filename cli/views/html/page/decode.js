// Reads the bytes that boxes.h describes into arrays with an item for each box. The boxes of one
// row, which is one depth of one lane, lie together and in order of time.
import { readBytes, readJson } from 'parts';

/**
 * @typedef {{ending: string} & Record<'partial' | 'continued' | 'inherited' | 'tail' | 'untimed' | 'cut' | 'lost', number>} Remark
 * @typedef {{tid: number, pid: number, name: string}} Thread
 *
 * @typedef {object} Lane
 * @property {number} thread
 * @property {number} kind
 * @property {number} stack
 * @property {number[]} counts of boxes, by depth
 * @property {number} firstRow
 *
 * @typedef {object} Tables
 * @property {number} count
 * @property {number} minNs the length from which every call is kept
 * @property {number} foldedCalls
 * @property {Remark[]} remarks
 * @property {Lane[]} lanes
 * @property {Thread[]} threads
 * @property {[fn: number, edge: number, recursive: number][]} labels
 * @property {number[]} runs their sizes
 */

// enum box_note
export const NOTE = Object.freeze({
	text: 0, result: 1, remark: 2, offCpu: 3, calls: 4, events: 5, idle: 6, hidden: 7, stack: 8, thread: 9,
});
const NOTES = Object.keys(NOTE).length;
const OP_CLOSE = 0, OP_LANE = 1, OP_NOTE = 2, OP_OPEN = OP_NOTE + NOTES;

/**
 * Reads a varint, and moves one of several cursors past it.
 * @param {Uint8Array} bytes @param {Uint32Array} cursors @param {number} which
 */
function readNumber(bytes, cursors, which) {
	let byte = bytes[cursors[which]++], number = byte & 0x7f;

	for (let scale = 0x80; byte & 0x80; scale *= 0x80) {
		byte = bytes[cursors[which]++];
		number += (byte & 0x7f) * scale;
	}
	return number;
}

/** Where each of some runs begins, and the last ends. @param {number[]} sizes */
function offsets(sizes) {
	const starts = new Uint32Array(sizes.length + 1);

	sizes.forEach((size, i) => { starts[i + 1] = starts[i] + size; });
	return starts;
}

/** Sorts the lanes by thread, and numbers their rows. @param {Tables} tables */
function arrangeLanes({ lanes, threads }) {
	const sorted = lanes.toSorted((a, b) => threads[a.thread].pid - threads[b.thread].pid ||
		threads[a.thread].tid - threads[b.thread].tid || a.thread - b.thread || a.kind - b.kind);
	let rows = 0;

	for (const lane of sorted) {
		lane.firstRow = rows;
		rows += lane.counts.length;
	}
	return sorted;
}

class Boxes {
	/** @param {Tables} tables @param {Uint8Array} texts */
	constructor(tables, texts) {
		this.tables = tables;
		this.texts = texts;
		this.lanes = arrangeLanes(tables);
		this.rowStarts = offsets(this.lanes.flatMap((lane) => lane.counts));
		this.starts = new Float64Array(tables.count);
		this.ends = new Float64Array(tables.count);
		/** The cost of recording, in a call's own time or in a fold. */
		this.overheads = new Float32Array(tables.count);
		/** A kind of box, or beyond those a call's edge. */
		this.labels = new Int32Array(tables.count);
		/** The box around each, or -1. */
		this.parents = new Int32Array(tables.count);
		/** By kind of note, if any box has one. A text is its place in `texts` plus 1. */
		this.notes = /** @type {(Float64Array | undefined)[]} */ ([]);
	}

	/** @param {Uint8Array} ops @param {Uint8Array} numbers */
	fill(ops, numbers) {
		const { starts, ends, overheads, labels, parents, notes, texts, tables } = this;
		const opCursor = new Uint32Array(1), next = this.rowStarts.slice();
		const runs = offsets(tables.runs);
		const places = tables.lanes.map((lane) => ({ row: lane.firstRow, open: -1, now: 0.0 }));
		let place = places[0], text = 0;

		while (opCursor[0] < ops.length) {
			const op = readNumber(ops, opCursor, 0);

			if (op >= OP_OPEN) {
				const box = next[place.row++]++;

				labels[box] = op - OP_OPEN;
				parents[box] = place.open;
				starts[box] = place.now += readNumber(numbers, runs, NOTES + 3 * (op - OP_OPEN));
				place.open = box;
			} else if (op === OP_CLOSE) {
				const run = NOTES + 3 * labels[place.open];

				ends[place.open] = place.now += readNumber(numbers, runs, run + 1);
				overheads[place.open] = readNumber(numbers, runs, run + 2);
				place.open = parents[place.open];
				place.row--;
			} else if (op === OP_LANE) {
				place = places[readNumber(ops, opCursor, 0)];
			} else {
				const values = notes[op - OP_NOTE] ??= new Float64Array(tables.count);

				if (op - OP_NOTE > NOTE.result) {
					values[place.open] = readNumber(numbers, runs, op - OP_NOTE);
				} else {
					values[place.open] = text + 1;
					text = texts.indexOf(0, text) + 1;
				}
			}
		}
	}
}

export async function decodeBoxes() {
	const [tables, ops, numbers, texts] = await Promise.all(
		[readJson('lanes'), readBytes('ops'), readBytes('numbers'), readBytes('texts')]);
	const boxes = new Boxes(tables, texts);

	boxes.fill(ops, numbers);
	return boxes;
}
