// The navmesh, as squares that are fetched while they are in view.

/** @import { Camera } from "./camera.js" */
/** @import { Outlines } from "./draw-navmesh.js" */
/** @import { Square } from "./terrain.js" */
/** @import { World } from "./types.js" */
import * as api from "./api.js";
import { drawOutlines, outline } from "./draw-navmesh.js";

/** @typedef {{outlines: Outlines | null, error: string, answered_ms: number}} Answer */

const SIDE_M = 128;
/** The director bakes what is asked for, so a wider view gets nothing. This one has at most 16 squares. */
const MAX_VIEW_M = 3 * SIDE_M;
const MAX_IN_FLIGHT = 2;
const MAX_SQUARES = 64;
/** Doors change the mesh. */
const REFRESH_MS = 3000;

export class Navmesh {
  /** Whose mesh to draw. Empty is the default profile. */
  profile = "";
  /** Oldest first, so those in view are the last to go. @type {Map<string, Answer>} */
  #answers = new Map();
  /** @type {Set<string>} */
  #inFlight = new Set();
  #world;
  #onChange;

  /** @param {World} world @param {() => void} onChange Asks for another `draw`. */
  constructor(world, onChange) {
    this.#world = world;
    this.#onChange = onChange;
  }

  /**
   * Only drawing fetches, so a mesh that nobody sees costs the director nothing.
   * @param {CanvasRenderingContext2D} context @param {Camera} camera
   * @returns {string} What the legend should say.
   */
  draw(context, camera) {
    if (Math.max(camera.width_px, camera.height_px) / camera.px_per_m > MAX_VIEW_M) return "Zoom in to see the navmesh";
    const squares = this.#inView(camera);
    for (const square of squares) {
      const outlines = this.#answerFor(square)?.outlines;
      if (outlines) drawOutlines(context, camera, square, outlines);
    }
    this.#fetchDue(squares);

    const answers = squares.map((square) => this.#answerFor(square));
    const error = answers.find((answer) => answer?.error)?.error;
    if (error) return `Cannot load the navmesh: ${error}`;
    return answers.includes(undefined) ? "Loading the navmesh…" : `Navmesh, ${this.profile || "default"} profile`;
  }

  /** @param {Square} square */
  #keyOf({ x_m, z_m }) {
    return `${x_m},${z_m},${this.profile}`;
  }

  /** @param {Square} square */
  #answerFor(square) {
    return this.#answers.get(this.#keyOf(square));
  }

  /** Nearest to the centre first. @param {Camera} camera */
  #inView(camera) {
    const { min, max } = this.#world;
    const view = camera.bounds();
    const [left_m, top_m] = [Math.max(view.left_m, min[0]), Math.max(view.top_m, min[2])];
    const [right_m, bottom_m] = [Math.min(view.right_m, max[0]), Math.min(view.bottom_m, max[2])];
    const squares = [];
    for (let z_m = Math.floor(top_m / SIDE_M) * SIDE_M; z_m < bottom_m; z_m += SIDE_M) {
      for (let x_m = Math.floor(left_m / SIDE_M) * SIDE_M; x_m < right_m; x_m += SIDE_M) {
        squares.push({ x_m, z_m, side_m: SIDE_M });
      }
    }
    /** @param {Square} square */
    const away_m = (square) => Math.hypot(square.x_m + SIDE_M / 2 - camera.x_m, square.z_m + SIDE_M / 2 - camera.z_m);
    return squares.sort((one, other) => away_m(one) - away_m(other));
  }

  /** Missing squares come first, then the stalest. @param {Square[]} squares */
  #fetchDue(squares) {
    const now_ms = performance.now();
    /** @param {Square} square */
    const due_ms = (square) => (this.#answerFor(square)?.answered_ms ?? -REFRESH_MS) + REFRESH_MS;
    const due = squares.filter((square) => due_ms(square) <= now_ms && !this.#inFlight.has(this.#keyOf(square)));
    due.sort((one, other) => due_ms(one) - due_ms(other));
    for (const square of due.slice(0, MAX_IN_FLIGHT - this.#inFlight.size)) this.#fetch(square);
  }

  /** @param {Square} square */
  async #fetch(square) {
    const key = this.#keyOf(square);
    this.#inFlight.add(key);
    // A failed refresh leaves the last mesh on the map.
    let outlines = this.#answers.get(key)?.outlines ?? null;
    let error = "";
    try {
      outlines = outline(await api.navmesh(square.x_m, square.z_m, square.side_m, this.profile), square);
    } catch (cause) {
      error = api.explain(cause);
    }
    this.#answers.delete(key);
    this.#answers.set(key, { outlines, error, answered_ms: performance.now() });
    for (const oldKey of this.#answers.keys()) {
      if (this.#answers.size <= MAX_SQUARES) break;
      this.#answers.delete(oldKey);
    }
    this.#inFlight.delete(key);
    this.#onChange();
  }
}
