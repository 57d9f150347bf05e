// A drawing of any height that scrolls. Its canvas is only as tall as what can be seen of it.
import { element } from 'dom';
import { clamp } from 'format';
import { ROW, prepare } from 'paint';

// Browsers cut off elements that are a few times taller. Beyond it, scrolling is scaled.
const TALLEST = 4e6;

export class Plot {
	canvas = element('canvas');
	#sheet = element('div', this.canvas);
	#scale = 1;
	top = 0;
	width = 1;
	height = 0;

	/** @param {HTMLElement} frame @param {(top: number) => void} scrolled called when the user scrolls */
	constructor(frame, scrolled) {
		this.frame = frame;
		frame.append(this.#sheet);
		frame.addEventListener('scroll', () => {
			if (Math.abs(frame.scrollTop - this.top / this.#scale) > 1)
				scrolled(frame.scrollTop * this.#scale);
		});
	}

	/** Asking the browser is too slow to do for each box. */
	measure() {
		this.width = Math.max(this.frame.clientWidth, 1);
		this.height = this.frame.clientHeight;
		return this;
	}

	/** Scrolls to `top` of a drawing that is `height` tall, and clears the canvas. @param {number} height @param {number} top */
	prepare(height, top) {
		const hidden = Math.max(height - this.height, 0);

		this.#scale = Math.max(hidden / TALLEST, 1);
		this.#sheet.style.height = `${this.height + hidden / this.#scale}px`;
		this.top = clamp(top, 0, hidden);
		if (Math.abs(this.frame.scrollTop - this.top / this.#scale) > 1)
			this.frame.scrollTop = this.top / this.#scale;
		return prepare(this.canvas, this.height);
	}

	/** The nearest `top` at which the row at `y` can be seen. @param {number} y */
	topShowing(y) {
		return clamp(this.top, y + ROW - this.height, y);
	}
}
