/** One character with no cluster: for a menu, a test, or to check that a browser gets the same bits as the servers. */
export class Simulation {
    /** Drops a character at the level's first spawn point, at world time 0. @param {Level} level */
    static start(level: Level): Promise<Simulation>;
    /**
     * Use `Simulation.start`.
     * @param {Module} module
     * @param {Level} level
     */
    constructor(module: Module, level: Level);
    /**
     * Makes one move.
     * @param {Input} input
     * @param {number} durationUs
     */
    step(input: Input, durationUs: number): void;
    /**
     * Sets the mode at the start of the next move, as a game's backend would.
     * @param {"walking" | "flying" | "none"} mode
     */
    setMode(mode: "walking" | "flying" | "none"): void;
    /** @returns {Pose} */
    pose(): Pose;
    /** Of every bit of the character's state. */
    hash(): bigint;
    /** Frees its memory now, and not when it is collected. */
    free(): void;
    #private;
}
import type { Input } from "./values.js";
import type { Pose } from "./values.js";
import type { Level } from "./level.js";
import type { Module } from "./module.js";
