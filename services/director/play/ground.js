// The level's fixed geometry, in square tiles that are built as the camera comes near.

/** @import { Bounds, Level, Vec3 } from "/sdk/index.js" */
/** @import { Camera } from "./camera.js" */
/** @import { Frame } from "./renderer.js" */
import { Mesh } from "./mesh.js";
import { SHADOW_REACH_M, shadowCentre } from "./renderer.js";
import { facets } from "./shapes.js";
import { add, length, ONE, rayToTriangle, rotation, subtract, vec, vecAt } from "./vectors.js";

const TILE_M = 32;
/** Building stops for the frame after this long. */
const BUILD_MS = 8;
const GRID_STRENGTH = 0.05;
const GRASS = [0.3, 0.55, 0.27];
const DRY_GRASS = [0.56, 0.66, 0.3];
const SAND = [0.83, 0.76, 0.56];
const ROCK = [0.52, 0.5, 0.48];
const STONE = [0.8, 0.76, 0.7];

/** @typedef {{origin: Vec3, centre: Vec3, radiusM: number, terrain: Mesh, models: Mesh}} Tile */

/** @param {number[]} a @param {number[]} b @param {number} share */
function mix(a, b, share) {
  const within = Math.min(Math.max(share, 0), 1);
  return a.map((value, index) => value + (b[index] - value) * within);
}

/**
 * A level has no materials. Half a cell of a grid that is not dead level is taken for terrain.
 * @param {Vec3[]} corners
 */
function isTerrain([a, b, c]) {
  const xs = new Set([a.x, b.x, c.x]);
  const zs = new Set([a.z, b.z, c.z]);
  const places = new Set([a, b, c].map(({ x, z }) => `${x} ${z}`));
  return xs.size === 2 && zs.size === 2 && places.size === 3 && !(a.y === b.y && b.y === c.y && a.y % 0.25 === 0);
}

export class Ground {
  #gl;
  #level;
  #bounds;
  #water;
  /** @type {Map<string, Tile>} */
  #tiles = new Map();

  /** @param {WebGL2RenderingContext} gl @param {Level} level */
  constructor(gl, level) {
    this.#gl = gl;
    this.#level = level;
    this.#bounds = level.bounds;
    this.#water = level.water();
  }

  /** @param {Frame} frame @param {Camera} camera @param {number} farM @param {number} extraMs More time to build in. */
  addTo(frame, camera, farM, extraMs) {
    const untilMs = performance.now() + BUILD_MS + extraMs;
    for (const { key, origin } of this.#squaresNear(camera.eye, farM)) {
      if (!this.#tiles.has(key) && performance.now() < untilMs) this.#tiles.set(key, this.#build(origin));
      const tile = this.#tiles.get(key);
      if (!tile) continue;
      const instance = { offset: origin, rotation: rotation(0), scale: ONE, colour: [0, 0, 0, GRID_STRENGTH] };
      if (camera.sees(tile.centre, tile.radiusM)) frame.solids.push([tile.models, instance], [tile.terrain, instance]);
      if (length(subtract(tile.centre, shadowCentre(camera))) < tile.radiusM + 2 * SHADOW_REACH_M) {
        frame.casters.push([tile.models, instance]);
      }
    }
    this.#freeWhere(({ origin }) => Math.hypot(origin.x - camera.eye.x, origin.z - camera.eye.z) > farM + 4 * TILE_M);
  }

  /**
   * How far a ray gets.
   * @param {Vec3} from
   * @param {Vec3} way
   * @param {number} reachM
   */
  cast(from, way, reachM) {
    const to = add(from, way, reachM);
    const corner = (/** @type {(a: number, b: number) => number} */ pick) =>
      vec(pick(from.x, to.x), pick(from.y, to.y), pick(from.z, to.z));
    const corners = this.#level.triangles({ min: corner(Math.min), max: corner(Math.max) });
    let nearestM = reachM;
    for (let at = 0; at < corners.length; at += 9) {
      const triangle = [vecAt(corners, at), vecAt(corners, at + 3), vecAt(corners, at + 6)];
      nearestM = Math.min(nearestM, rayToTriangle(from, way, triangle));
    }
    return nearestM;
  }

  free() {
    this.#freeWhere(() => true);
  }

  /** @param {(tile: Tile) => boolean} isDone */
  #freeWhere(isDone) {
    for (const [key, tile] of this.#tiles) {
      if (!isDone(tile)) continue;
      tile.terrain.free();
      tile.models.free();
      this.#tiles.delete(key);
    }
  }

  /**
   * Nearest first.
   * @param {Vec3} eye
   * @param {number} farM
   */
  #squaresNear(eye, farM) {
    const { min, max } = this.#bounds;
    const index = (/** @type {number} */ metres) => Math.floor(metres / TILE_M);
    const squares = [];
    for (let x = index(Math.max(eye.x - farM, min.x)); x <= index(Math.min(eye.x + farM, max.x)); x++) {
      for (let z = index(Math.max(eye.z - farM, min.z)); z <= index(Math.min(eye.z + farM, max.z)); z++) {
        const distanceM = Math.hypot((x + 0.5) * TILE_M - eye.x, (z + 0.5) * TILE_M - eye.z);
        const origin = vec(x * TILE_M, 0, z * TILE_M);
        if (distanceM < farM + TILE_M / Math.SQRT2) squares.push({ key: `${x} ${z}`, origin, distanceM });
      }
    }
    return squares.sort((a, b) => a.distanceM - b.distanceM);
  }

  /** @param {Vec3} origin @returns {Tile} */
  #build(origin) {
    // A triangle that only touches the edge belongs to the next tile.
    const insetM = 0.001;
    const min = vec(origin.x + insetM, this.#bounds.min.y, origin.z + insetM);
    const max = vec(origin.x + TILE_M - insetM, this.#bounds.max.y, origin.z + TILE_M - insetM);
    const corners = this.#level.triangles({ min, max });
    const heightsM = corners.filter((_, index) => index % 3 === 1);
    const lowM = heightsM.reduce((a, b) => Math.min(a, b), max.y);
    const highM = heightsM.reduce((a, b) => Math.max(a, b), lowM);
    const terrain = facets(corners, origin, (it, normal) =>
      isTerrain(it) ? it.map((corner) => this.#paint(corner, it[0], normal)) : null,
    );
    const models = facets(corners, origin, (it) => (isTerrain(it) ? null : it.map(() => [...STONE, 0])));
    return {
      origin,
      centre: vec(origin.x + TILE_M / 2, (lowM + highM) / 2, origin.z + TILE_M / 2),
      radiusM: Math.hypot(TILE_M, TILE_M, highM - lowM) / 2,
      terrain: new Mesh(this.#gl, terrain),
      models: new Mesh(this.#gl, models),
    };
  }

  /** @param {Vec3} corner @param {Vec3} first Its triangle's first corner. @param {Vec3} normal */
  #paint({ x, y, z }, first, normal) {
    const patches = Math.sin(x / 13 + 2 * Math.sin(z / 19)) * Math.sin(z / 11 + 2 * Math.sin(x / 23));
    const speckle = Math.sin(first.x * 91.7 + first.z * 47.3 + normal.x * 999);
    const grass = mix(GRASS, DRY_GRASS, 0.4 + 0.3 * patches + 0.07 * speckle + Math.tanh(y / 20) / 2);
    const fromShore = (/** @type {Bounds} */ { min, max }) => {
      const outward = Math.hypot((2 * x - min.x - max.x) / (max.x - min.x), (2 * z - min.z - max.z) / (max.z - min.z));
      return Math.max((outward - 1.05) * 5, y - max.y - 0.3);
    };
    const soil = mix(SAND, grass, Math.min(1, ...this.#water.map(fromShore)));
    return [...mix(soil, ROCK, (0.8 - Math.abs(normal.y)) * 6), 0];
  }
}
