/** The bytes of a buffer, or of any view of one. @param {string} name @param {unknown} source */
export function bytesOf(name: string, source: unknown): Uint8Array<ArrayBufferLike>;
/** @param {URL | string | BufferSource} [source] @returns {Promise<Module>} */
export function loadedModule(source?: URL | string | BufferSource): Promise<Module>;
/**
 * Loads the module ahead of time, or from elsewhere. Without this, it is fetched from beside this file when first needed.
 * @param {URL | string | BufferSource} [source] The URL or the bytes of `throng.wasm`.
 */
export function load(source?: URL | string | BufferSource): Promise<void>;
export class ThrongError extends Error {
    /** @param {string} code @param {string} message */
    constructor(code: string, message: string);
    /** One word for a program to branch on, such as "bad_ticket". */
    code: string;
}
export function invalid(message: string): ThrongError;
export function statusName(status: number): string;
/** @typedef {number | bigint | Uint8Array | string} Argument Bytes become a pointer and a length, and text a C string. */
/** @template T @typedef {(view: DataView, at: number) => T} Reader */
export class Module {
    /** @param {WebAssembly.Instance} instance */
    constructor({ exports }: WebAssembly.Instance);
    /** Where a struct is written that a function is given. */
    input: number;
    /** Any call may grow the memory, and so replace this. */
    get view(): DataView<ArrayBuffer>;
    /** @param {string} name Without `throng_`. @param {...Argument} given @returns {number} The status. */
    status(name: string, ...given: Argument[]): number;
    /** @param {number} status */
    check(status: number): void;
    /** @param {string} name @param {...Argument} given */
    call(name: string, ...given: Argument[]): void;
    /**
     * Calls a function whose last parameter is its output.
     * @template T
     * @param {Reader<T>} read
     * @param {string} name
     * @param {...Argument} given
     */
    get<T>(read: Reader<T>, name: string, ...given: Argument[]): T;
    /**
     * Like `get`, but null if there is no such thing yet.
     * @template T
     * @param {Reader<T>} read
     * @param {string} name
     * @param {...Argument} given
     */
    find<T>(read: Reader<T>, name: string, ...given: Argument[]): T | null;
    /**
     * Calls a function that lists things, and says where they are until the next call.
     * @param {number} itemBytes
     * @param {string} name
     * @param {...Argument} given
     */
    fill(itemBytes: number, name: string, ...given: Argument[]): {
        at: number;
        count: number;
    };
    /** @template T @param {{bytes: number, read: Reader<T>}} struct @param {string} name @param {...Argument} given */
    list<T>(struct: {
        bytes: number;
        read: Reader<T>;
    }, name: string, ...given: Argument[]): T[];
    #private;
}
/**
 * Bytes become a pointer and a length, and text a C string.
 */
export type Argument = number | bigint | Uint8Array | string;
export type Reader<T> = (view: DataView, at: number) => T;
