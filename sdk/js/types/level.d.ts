/** A level with its movement settings. `Session.level` gives the one that the character is in. */
export class Level {
    /** Reads the file that `throng level bake` writes. @param {ArrayBufferView | ArrayBuffer} baked */
    static load(baked: ArrayBufferView | ArrayBuffer): Promise<Level>;
    /**
     * Use `Level.load` or `Session.level`.
     * @param {Module} module
     * @param {number} pointer
     */
    constructor(module: Module, pointer: number);
    /** For this package's own use. */
    get pointer(): number;
    /** Levels with equal hashes simulate identically. */
    get hash(): bigint;
    /** The box around all its triangles. @returns {Bounds} */
    get bounds(): Bounds;
    /** The flag for `Input.abilities`, or 0 if the level has no such ability. @param {string} name */
    abilityFlag(name: string): number;
    /** Nine numbers for each triangle that touches `within`, and maybe for a few more. @param {Bounds} [within] */
    triangles(within?: Bounds): Float64Array<ArrayBuffer>;
    /** Those of a platform, around its pivot. @param {number} platform Its index in `Session.platforms`. */
    platformTriangles(platform: number): Float64Array<ArrayBuffer>;
    /** Those of a deck, around its object's centre. @param {number} deck From `Session.objectDeck`. */
    deckTriangles(deck: number): Float64Array<ArrayBuffer>;
    /** The decks' names in the world file, by number. @returns {string[]} */
    deckNames(): string[];
    /** @returns {Ladder[]} */
    ladders(): Ladder[];
    /** The top of each box is its surface. @returns {Bounds[]} */
    water(): Bounds[];
    /** Frees its memory now, and not when it is collected. Sessions that use it go on working. */
    free(): void;
    #private;
}
import type { Bounds } from "./values.js";
import type { Ladder } from "./values.js";
import type { Module } from "./module.js";
