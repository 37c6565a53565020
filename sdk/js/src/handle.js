// A handle owns something inside the module's memory.

/** @import { Module } from "./module.js" */
import { ThrongError } from "./module.js";

/** @type {FinalizationRegistry<() => void>} */
const forgotten = new FinalizationRegistry((free) => free());

export class Handle {
  #pointer;
  #free;

  /** @param {Module} module @param {number} pointer @param {string} freeFunction */
  constructor(module, pointer, freeFunction) {
    this.#pointer = pointer;
    this.#free = freer(module, pointer, freeFunction);
    forgotten.register(this, this.#free, this);
  }

  get pointer() {
    if (!this.#pointer) throw new ThrongError("null_pointer", "it has been freed");
    return this.#pointer;
  }

  free() {
    if (forgotten.unregister(this)) this.#free();
    this.#pointer = 0;
  }
}

/**
 * Made out here, so that it cannot keep its handle alive.
 * @param {Module} module
 * @param {number} pointer
 * @param {string} name
 */
const freer = (module, pointer, name) => () => void module.status(name, pointer);
