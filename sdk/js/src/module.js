// Loads the WebAssembly module, which is the C client, and calls the functions of throng.h in it.

/** @type {Record<number, string>} */
const STATUSES = {
  1: "null_pointer",
  2: "invalid_argument",
  3: "bad_level",
  4: "bad_ticket",
  6: "not_playing",
  7: "not_found",
  8: "too_many_actions",
  20: "ticket_expired",
  21: "no_answer",
  22: "unavailable",
  23: "wrong_level",
  24: "wrong_version",
  25: "kicked",
  26: "replaced",
  27: "timed_out",
  28: "logged_out",
  29: "closed",
};
const NOT_PLAYING = 6;
const NOT_FOUND = 7;
/** Room for any one struct. */
const STRUCT_BYTES = 128;

export class ThrongError extends Error {
  /** @param {string} code @param {string} message */
  constructor(code, message) {
    super(message);
    this.name = "ThrongError";
    /** One word for a program to branch on, such as "bad_ticket". */
    this.code = code;
  }
}

/** @param {string} message */
export const invalid = (message) => new ThrongError("invalid_argument", message);

/** The bytes of a buffer, or of any view of one. @param {string} name @param {unknown} source */
export function bytesOf(name, source) {
  if (ArrayBuffer.isView(source)) return new Uint8Array(source.buffer, source.byteOffset, source.byteLength);
  if (source instanceof ArrayBuffer) return new Uint8Array(source);
  throw invalid(`${name} must be an ArrayBuffer or a view of one, such as a Uint8Array`);
}

/** @param {number} status */
export const statusName = (status) => STATUSES[status] ?? "closed";

/** @typedef {number | bigint | Uint8Array | string} Argument Bytes become a pointer and a length, and text a C string. */
/** @template T @typedef {(view: DataView, at: number) => T} Reader */

export class Module {
  #memory;
  #functions;
  #view;
  #output;
  /** Holds a list, and grows to the longest. */
  #list = { at: 0, bytes: 0 };

  /** @param {WebAssembly.Instance} instance */
  constructor({ exports }) {
    this.#memory = /** @type {WebAssembly.Memory} */ (exports.memory);
    this.#functions = /** @type {Record<string, (...all: (number | bigint)[]) => number>} */ (exports);
    this.#view = new DataView(this.#memory.buffer);
    this.#output = this.#allocate(STRUCT_BYTES);
    /** Where a struct is written that a function is given. */
    this.input = this.#allocate(STRUCT_BYTES);
  }

  /** Any call may grow the memory, and so replace this. */
  get view() {
    if (this.#view.buffer !== this.#memory.buffer) this.#view = new DataView(this.#memory.buffer);
    return this.#view;
  }

  /** @param {number} bytes */
  #allocate(bytes) {
    const at = this.#functions.throng_allocate(bytes) >>> 0;
    if (!at) throw new RangeError(`Throng has no memory for ${bytes} more bytes`);
    return at;
  }

  /** @param {string} name Without `throng_`. @param {...Argument} given @returns {number} The status. */
  status(name, ...given) {
    /** @type {[number, number][]} */
    const copies = [];
    const lowered = given.flatMap((value) => {
      if (typeof value === "number" || typeof value === "bigint") return value;
      if (value === undefined) throw invalid(`an argument of ${name} is missing, or of another type`);
      const bytes = typeof value === "string" ? new TextEncoder().encode(`${value}\0`) : value;
      const at = this.#allocate(bytes.length);
      new Uint8Array(this.#memory.buffer).set(bytes, at);
      copies.push([at, bytes.length]);
      return typeof value === "string" ? at : [at, bytes.length];
    });
    try {
      return this.#functions[`throng_${name}`](...lowered);
    } finally {
      for (const [at, bytes] of copies) this.#functions.throng_deallocate(at, bytes);
    }
  }

  /** @param {number} status */
  check(status) {
    if (status === 0) return;
    const at = this.#functions.throng_last_error() >>> 0;
    const rest = new Uint8Array(this.#memory.buffer, at);
    throw new ThrongError(statusName(status), new TextDecoder().decode(rest.subarray(0, rest.indexOf(0))));
  }

  /** @param {string} name @param {...Argument} given */
  call(name, ...given) {
    this.check(this.status(name, ...given));
  }

  /**
   * Calls a function whose last parameter is its output.
   * @template T
   * @param {Reader<T>} read
   * @param {string} name
   * @param {...Argument} given
   */
  get(read, name, ...given) {
    this.call(name, ...given, this.#output);
    return read(this.view, this.#output);
  }

  /**
   * Like `get`, but null if there is no such thing yet.
   * @template T
   * @param {Reader<T>} read
   * @param {string} name
   * @param {...Argument} given
   */
  find(read, name, ...given) {
    const status = this.status(name, ...given, this.#output);
    if (status === NOT_FOUND || status === NOT_PLAYING) return null;
    this.check(status);
    return read(this.view, this.#output);
  }

  /**
   * Calls a function that lists things, and says where they are until the next call.
   * @param {number} itemBytes
   * @param {string} name
   * @param {...Argument} given
   */
  fill(itemBytes, name, ...given) {
    for (;;) {
      const { at, bytes } = this.#list;
      const count = this.get((view, at) => view.getUint32(at, true), name, ...given, at, Math.floor(bytes / itemBytes));
      if (count * itemBytes <= bytes) return { at, count };
      const larger = Math.ceil(1.5 * count) * itemBytes;
      this.#list = { at: this.#allocate(larger), bytes: larger };
      if (at) this.#functions.throng_deallocate(at, bytes);
    }
  }

  /** @template T @param {{bytes: number, read: Reader<T>}} struct @param {string} name @param {...Argument} given */
  list(struct, name, ...given) {
    const { at, count } = this.fill(struct.bytes, name, ...given);
    const view = this.view;
    return Array.from({ length: count }, (_, index) => struct.read(view, at + index * struct.bytes));
  }
}

/** @type {Promise<Module> | null} */
let loading = null;

/** @param {URL | string | BufferSource} source */
async function instantiate(source) {
  if (typeof source !== "string" && !(source instanceof URL)) {
    return new Module((await WebAssembly.instantiate(source)).instance);
  }
  const response = await fetch(source);
  if (!response.ok) throw new Error(`cannot load ${source}: HTTP status ${response.status}`);
  return instantiate(await response.arrayBuffer());
}

/** @param {URL | string | BufferSource} [source] @returns {Promise<Module>} */
export function loadedModule(source) {
  loading ??= instantiate(source ?? new URL("./throng.wasm", import.meta.url)).catch((error) => {
    loading = null;
    throw error;
  });
  return loading;
}

/**
 * Loads the module ahead of time, or from elsewhere. Without this, it is fetched from beside this file when first needed.
 * @param {URL | string | BufferSource} [source] The URL or the bytes of `throng.wasm`.
 */
export async function load(source) {
  await loadedModule(source);
}
