// The page's data, which part.c wrote into elements of its own.

/** @param {string} text */
function decodeBase64(text) {
	const letters = atob(text), bytes = new Uint8Array(letters.length);

	for (let i = 0; i < bytes.length; i++)
		bytes[i] = letters.charCodeAt(i);
	return bytes;
}

/** @param {string} name */
function inflate(name) {
	const bytes = decodeBase64(document.getElementById(`part-${name}`)?.textContent ?? '');

	return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream('deflate')));
}

/** @param {string} name */
export const readBytes = async (name) => new Uint8Array(await inflate(name).arrayBuffer());

/** @param {string} name */
export const readJson = (name) => inflate(name).json();
