export class Handle {
    /** @param {Module} module @param {number} pointer @param {string} freeFunction */
    constructor(module: Module, pointer: number, freeFunction: string);
    get pointer(): number;
    free(): void;
    #private;
}
import type { Module } from "./module.js";
