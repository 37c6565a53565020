// A baked level, and its geometry for drawing.

/** @import { Argument, Module } from "./module.js" */
/** @import { Bounds, Ladder } from "./values.js" */
import { Handle } from "./handle.js";
import { bytesOf, loadedModule } from "./module.js";
import { BOUNDS, LADDER, text, u8, u32, u64, writeBounds } from "./values.js";

const CORNER_BYTES = 24;

/** A level with its movement settings. `Session.level` gives the one that the character is in. */
export class Level {
  #module;
  #handle;

  /**
   * Use `Level.load` or `Session.level`.
   * @param {Module} module
   * @param {number} pointer
   */
  constructor(module, pointer) {
    this.#module = module;
    this.#handle = new Handle(module, pointer, "level_free");
  }

  /** Reads the file that `throng level bake` writes. @param {ArrayBufferView | ArrayBuffer} baked */
  static async load(baked) {
    const module = await loadedModule();
    return new Level(module, module.get(u32, "level_load", bytesOf("the level", baked)));
  }

  /** For this package's own use. */
  get pointer() {
    return this.#handle.pointer;
  }

  /** Levels with equal hashes simulate identically. */
  get hash() {
    return this.#module.get(u64, "level_hash", this.pointer);
  }

  /** The box around all its triangles. @returns {Bounds} */
  get bounds() {
    return this.#module.get(BOUNDS.read, "level_bounds", this.pointer);
  }

  /** The flag for `Input.abilities`, or 0 if the level has no such ability. @param {string} name */
  abilityFlag(name) {
    return this.#module.find(u8, "level_ability_flag", this.pointer, name) ?? 0;
  }

  /** Nine numbers for each triangle that touches `within`, and maybe for a few more. @param {Bounds} [within] */
  triangles(within = this.bounds) {
    return this.#corners("level_triangles", writeBounds(this.#module, within));
  }

  /** Those of a platform, around its pivot. @param {number} platform Its index in `Session.platforms`. */
  platformTriangles(platform) {
    return this.#corners("level_platform_triangles", platform);
  }

  /** Those of a deck, around its object's centre. @param {number} deck From `Session.objectDeck`. */
  deckTriangles(deck) {
    return this.#corners("level_deck_triangles", deck);
  }

  /** The decks' names in the world file, by number. @returns {string[]} */
  deckNames() {
    const length = this.#module.get(u32, "level_deck_count", this.pointer);
    return Array.from({ length }, (_, deck) => this.#module.get(text, "level_deck_name", this.pointer, deck));
  }

  /** @returns {Ladder[]} */
  ladders() {
    return this.#module.list(LADDER, "level_ladders", this.pointer);
  }

  /** The top of each box is its surface. @returns {Bounds[]} */
  water() {
    return this.#module.list(BOUNDS, "level_water", this.pointer);
  }

  /** Frees its memory now, and not when it is collected. Sessions that use it go on working. */
  free() {
    this.#handle.free();
  }

  /** @param {string} name @param {Argument} which */
  #corners(name, which) {
    const { at, count } = this.#module.fill(CORNER_BYTES, name, this.pointer, which);
    return new Float64Array(this.#module.view.buffer, at, 3 * count).slice();
  }
}
