// The level, as a pyramid of tiles that are fetched when they come into view.

/** @import { Camera } from "./camera.js" */
/** @import { World } from "./types.js" */
import * as api from "./api.js";
import { sleep } from "./poll.js";
import { shade, TILE_CELLS } from "./shading.js";

/** @typedef {{x_m: number, z_m: number, side_m: number}} Square */

const MIN_SIDE_M = 8;
const MAX_CELL_PX = 3;
const MAX_IN_FLIGHT = 2;
const MAX_TILES = 600;
const RETRY_MS = 2000;

/** @param {Square} square */
const keyOf = ({ x_m, z_m, side_m }) => `${x_m},${z_m},${side_m}`;

export class Terrain {
  /** Least recently used first. @type {Map<string, ImageBitmap>} */
  #tiles = new Map();
  /** @type {Set<string>} */
  #inFlight = new Set();
  #world;
  #onChange;
  #rootSide_m;

  /** @param {World} world @param {() => void} onChange Asks for another `draw`. */
  constructor(world, onChange) {
    this.#world = world;
    this.#onChange = onChange;
    const extent_m = Math.max(world.max[0] - world.min[0], world.max[2] - world.min[2], MIN_SIDE_M);
    this.#rootSide_m = 2 ** Math.ceil(Math.log2(extent_m));
  }

  /** @param {CanvasRenderingContext2D} context @param {Camera} camera */
  draw(context, camera) {
    const wanted_m = 2 ** Math.floor(Math.log2((TILE_CELLS * MAX_CELL_PX) / camera.px_per_m));
    const side_m = Math.min(this.#rootSide_m, Math.max(MIN_SIDE_M, wanted_m));
    const squares = this.#inView(camera, side_m);
    for (const square of squares) this.#drawSquare(context, camera, square);
    // A few coarse tiles come first, to fill the view quickly.
    for (const square of [...this.#inView(camera, Math.min(this.#rootSide_m, 4 * side_m)), ...squares]) {
      if (this.#inFlight.size >= MAX_IN_FLIGHT) break;
      if (!this.#tiles.has(keyOf(square)) && !this.#inFlight.has(keyOf(square))) this.#fetch(square);
    }
  }

  /** The square of the pyramid that holds a point. @param {number} x_m @param {number} z_m @param {number} side_m */
  #squareAt(x_m, z_m, side_m) {
    const [originX_m, , originZ_m] = this.#world.min.map(Math.floor);
    return {
      x_m: originX_m + Math.floor((x_m - originX_m) / side_m) * side_m,
      z_m: originZ_m + Math.floor((z_m - originZ_m) / side_m) * side_m,
      side_m,
    };
  }

  /** Nearest to the centre first. @param {Camera} camera @param {number} side_m */
  #inView(camera, side_m) {
    const { min, max } = this.#world;
    const view = camera.bounds();
    const first = this.#squareAt(Math.max(view.left_m, min[0]), Math.max(view.top_m, min[2]), side_m);
    const squares = [];
    for (let z_m = first.z_m; z_m < Math.min(view.bottom_m, max[2]); z_m += side_m) {
      for (let x_m = first.x_m; x_m < Math.min(view.right_m, max[0]); x_m += side_m) squares.push({ x_m, z_m, side_m });
    }
    /** @param {Square} square */
    const away_m = (square) => Math.hypot(square.x_m + side_m / 2 - camera.x_m, square.z_m + side_m / 2 - camera.z_m);
    return squares.sort((one, other) => away_m(one) - away_m(other));
  }

  /**
   * Draws its own tile, or else its part of the finest one above it.
   * @param {CanvasRenderingContext2D} context @param {Camera} camera @param {Square} square
   */
  #drawSquare(context, camera, { x_m, z_m, side_m }) {
    for (let sourceSide_m = side_m; sourceSide_m <= this.#rootSide_m; sourceSide_m *= 2) {
      const source = this.#squareAt(x_m, z_m, sourceSide_m);
      const key = keyOf(source);
      const tile = this.#tiles.get(key);
      if (!tile) continue;
      this.#tiles.delete(key);
      this.#tiles.set(key, tile);
      const [column, row, cells] = [x_m - source.x_m, z_m - source.z_m, side_m].map(
        (length_m) => (length_m * TILE_CELLS) / sourceSide_m,
      );
      // Whole pixels leave no seams.
      const [left, right] = [x_m, x_m + side_m].map((at_m) => Math.round(camera.screenX(at_m)));
      const [top, bottom] = [z_m, z_m + side_m].map((at_m) => Math.round(camera.screenY(at_m)));
      context.drawImage(tile, column, row, cells, cells, left, top, right - left, bottom - top);
      return;
    }
  }

  /** @param {Square} square */
  async #fetch(square) {
    const key = keyOf(square);
    this.#inFlight.add(key);
    const heights_m = await api.heights(square.x_m, square.z_m, square.side_m).catch(() => null);
    if (heights_m) this.#tiles.set(key, await shade(heights_m, square, this.#world));
    else await sleep(RETRY_MS);
    for (const [oldKey, tile] of this.#tiles) {
      if (this.#tiles.size <= MAX_TILES) break;
      tile.close();
      this.#tiles.delete(oldKey);
    }
    this.#inFlight.delete(key);
    this.#onChange();
  }
}
