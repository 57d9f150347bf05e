// Runs SQL on a trace in Perfetto's own trace processor, in its WebAssembly build.
//
// usage: node perfetto_query.js FOLDER TRACE QUERY...
// FOLDER comes from scripts/fetch-perfetto. Each query must give one column of text. The output is
// a JSON array that holds each query's cells.
'use strict';

const fs = require('fs');
const vm = require('vm');

const [folder, traceFile, ...queries] = process.argv.slice(2);

// Methods and field numbers of trace_processor.proto.
const APPEND = 1, FINALIZE = 2, QUERY = 3;
const MESSAGE = 1, REQUEST = 2, APPEND_DATA = 101, QUERY_ARGS = 103, SQL = 1;
const APPEND_RESULT = 201, QUERY_RESULT = 203, ERROR = 2, BATCH = 3, STRING_CELLS = 5;
const CHUNK = 1 << 22;

function varint(number) {
	const bytes = [];

	for (; number > 127; number >>>= 7)
		bytes.push((number & 127) | 128);
	return Buffer.from([...bytes, number]);
}

const bytesField = (id, body) => Buffer.concat([varint((id << 3) | 2), varint(body.length), body]);
const numberField = (id, number) => Buffer.concat([varint(id << 3), varint(number)]);

function* bodies(message, id) {
	let at = 0;
	const next = () => {
		let number = 0;

		for (let scale = 1; ; scale *= 128) {
			number += (message[at] & 127) * scale;
			if (message[at++] < 128)
				return number;
		}
	};

	while (at < message.length) {
		const tag = next(), size = next();

		if ((tag & 7) !== 2)
			continue;
		if (tag >> 3 === id)
			yield message.subarray(at, at + size);
		at += size;
	}
}

const select = (message, ...path) =>
	path.reduce((found, id) => found.flatMap((each) => [...bodies(each, id)]), [message]);

// The engine expects to be a web worker.
globalThis.self = globalThis;
globalThis.importScripts = () => {};
globalThis.location = { href: 'file:///engine' };
globalThis.XMLHttpRequest = class {
	open() {}
	send() { this.response = fs.readFileSync(`${folder}/trace_processor.wasm`); }
};
vm.runInThisContext(fs.readFileSync(`${folder}/engine_bundle.js`, 'utf8'));

setImmediate(() => {
	const replies = [], trace = fs.readFileSync(traceFile);
	const port = { postMessage: (data) => replies.push(Buffer.from(data)) };
	const call = (method, ...fields) => {
		port.onmessage({
			data: bytesField(MESSAGE, Buffer.concat([numberField(REQUEST, method), ...fields])),
		});
		const reply = Buffer.concat(replies.splice(0));
		const error = [APPEND_RESULT, QUERY_RESULT].flatMap((id) => select(reply, MESSAGE, id, ERROR));

		if (error.join(''))
			throw new Error(error.join(' '));
		return select(reply, MESSAGE, QUERY_RESULT, BATCH, STRING_CELLS).join('').split('\0').slice(0, -1);
	};

	self.onmessage({ data: port });
	for (let at = 0; at < trace.length; at += CHUNK)
		call(APPEND, bytesField(APPEND_DATA, trace.subarray(at, at + CHUNK)));
	call(FINALIZE);
	console.log(JSON.stringify(queries.map(
		(sql) => call(QUERY, bytesField(QUERY_ARGS, bytesField(SQL, Buffer.from(sql)))))));
});
