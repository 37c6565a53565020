// Moves one character offline, with no cluster.

/** @import { Level } from "./level.js" */
/** @import { Module } from "./module.js" */
/** @import { Input, Pose } from "./values.js" */
import { Handle } from "./handle.js";
import { loadedModule } from "./module.js";
import { MODES, POSE, u32, u64, writeInput } from "./values.js";

/** One character with no cluster: for a menu, a test, or to check that a browser gets the same bits as the servers. */
export class Simulation {
  #module;
  #handle;

  /**
   * Use `Simulation.start`.
   * @param {Module} module
   * @param {Level} level
   */
  constructor(module, level) {
    this.#module = module;
    this.#handle = new Handle(module, module.get(u32, "simulation_new", level.pointer), "simulation_free");
  }

  /** Drops a character at the level's first spawn point, at world time 0. @param {Level} level */
  static async start(level) {
    return new Simulation(await loadedModule(), level);
  }

  /**
   * Makes one move.
   * @param {Input} input
   * @param {number} durationUs
   */
  step(input, durationUs) {
    if (!(durationUs >= 0 && durationUs < 2 ** 32)) throw new RangeError(`a move cannot last ${durationUs} µs`);
    this.#module.call("simulation_step", this.#handle.pointer, writeInput(this.#module, input), durationUs);
  }

  /**
   * Sets the mode at the start of the next move, as a game's backend would.
   * @param {"walking" | "flying" | "none"} mode
   */
  setMode(mode) {
    this.#module.call("simulation_set_mode", this.#handle.pointer, MODES.indexOf(mode));
  }

  /** @returns {Pose} */
  pose() {
    return this.#module.get(POSE.read, "simulation_pose", this.#handle.pointer);
  }

  /** Of every bit of the character's state. */
  hash() {
    return this.#module.get(u64, "simulation_hash", this.#handle.pointer);
  }

  /** Frees its memory now, and not when it is collected. */
  free() {
    this.#handle.free();
  }
}
