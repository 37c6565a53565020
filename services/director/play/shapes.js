// Builds the vertices of figures, boxes, spheres and the level's triangles.

/** @import { Vec3 } from "/sdk/index.js" */
/** @import { Shape } from "./mesh.js" */
import { VERTEX_NUMBERS } from "./mesh.js";
import { cross, normalize, subtract, vec, vecAt, ZERO } from "./vectors.js";

/** Takes its instance's colour. */
const TINTED = [0, 0, 0, 1];

/**
 * @typedef {object} Blob An ellipsoid, whose halves may be drawn apart to make a capsule.
 * @property {Vec3} centre
 * @property {Vec3} radii
 * @property {number} sides
 * @property {number} [stretch] How far each half moves from the centre.
 * @property {number[]} [colour]
 * @property {number} [swing]
 */

/** @param {...Blob} all @returns {Shape} */
function blobs(...all) {
  /** @type {number[]} */
  const vertices = [];
  /** @type {number[]} */
  const indices = [];
  for (const { centre, radii, sides, stretch = 0, colour = TINTED, swing = 0 } of all) {
    const steps = Math.ceil(sides / 4);
    // Each half has its own ring at the equator.
    for (let ring = 0; ring < 2 * (steps + 1); ring++) {
      const isUpper = ring > steps;
      const latitudeRad = ((ring - steps - Number(isUpper)) / steps) * (Math.PI / 2);
      for (let side = 0; side < sides; side++) {
        const longitudeRad = (side / sides) * 2 * Math.PI;
        const level = Math.cos(latitudeRad);
        const unit = vec(Math.sin(longitudeRad) * level, Math.sin(latitudeRad), Math.cos(longitudeRad) * level);
        const normal = normalize(vec(unit.x / radii.x, unit.y / radii.y, unit.z / radii.z));
        const here = vertices.length / VERTEX_NUMBERS;
        const next = here - side + ((side + 1) % sides);
        if (ring > 0) indices.push(here - sides, next - sides, next, here - sides, next, here);
        const y = centre.y + unit.y * radii.y + (isUpper ? stretch : -stretch);
        vertices.push(centre.x + unit.x * radii.x, y, centre.z + unit.z * radii.z);
        vertices.push(normal.x, normal.y, normal.z, ...colour, swing);
      }
    }
  }
  return { vertices, indices };
}

/** Figures are made at this size, and scaled to their capsules. */
export const FIGURE = { radiusM: 0.38, heightM: 1.8 };

const TRUNK = { centre: vec(0, 1.02, 0), radii: vec(0.38, 0.4, 0.36), stretch: 0.38 };
const VISOR = { centre: vec(0, 1.42, 0.24), radii: vec(0.26, 0.15, 0.2), colour: [0.06, 0.09, 0.16, 0] };

export const nearFigure = () =>
  blobs(
    { ...TRUNK, sides: 16 },
    { ...VISOR, sides: 16 },
    { centre: vec(0, 1.02, -0.33), radii: vec(0.25, 0.16, 0.17), stretch: 0.13, sides: 8, colour: [1, 1, 1, 0.25] },
    ...[-1, 1].flatMap((side) => [
      {
        centre: vec(0.17 * side, 0.1, 0.05),
        radii: vec(0.13, 0.11, 0.2),
        sides: 8,
        colour: [0, 0, 0.1, 0.35],
        swing: 0.4 * side,
      },
      {
        centre: vec(0.49 * side, 0.85, 0),
        radii: vec(0.1, 0.11, 0.1),
        sides: 8,
        colour: [1, 1, 1, 0.25],
        swing: -0.3 * side,
      },
    ]),
  );

export const farFigure = () =>
  blobs({ ...TRUNK, centre: vec(0, 0.9, 0), stretch: 0.5, sides: 6 }, { ...VISOR, sides: 4 });

/** A little wider than a figure, so that it shows around one. */
export const outline = () => blobs({ centre: vec(0, 0.92, 0), radii: vec(0.44, 0.44, 0.44), stretch: 0.5, sides: 20 });

/** One metre across. */
export const sphere = () => blobs({ centre: ZERO, radii: vec(0.5, 0.5, 0.5), sides: 16 });

/**
 * Shades each triangle flat.
 * @param {ArrayLike<number>} corners Nine numbers for each.
 * @param {Vec3} origin What they are made relative to.
 * @param {(corners: Vec3[], normal: Vec3) => number[][] | null} paint A colour for each corner. Null leaves it out.
 * @returns {Shape}
 */
export function facets(corners, origin = ZERO, paint = (triangle) => triangle.map(() => TINTED)) {
  /** @type {number[]} */
  const vertices = [];
  for (let at = 0; at < corners.length; at += 9) {
    const triangle = [vecAt(corners, at), vecAt(corners, at + 3), vecAt(corners, at + 6)];
    const normal = normalize(cross(subtract(triangle[1], triangle[0]), subtract(triangle[2], triangle[0])));
    const colours = paint(triangle, normal);
    if (!colours) continue;
    for (const [index, { x, y, z }] of triangle.entries()) {
      vertices.push(x - origin.x, y - origin.y, z - origin.z, normal.x, normal.y, normal.z, ...colours[index], 0);
    }
  }
  return { vertices };
}

/** One metre each way. */
export function box() {
  const corners = [];
  for (const axis of [0, 1, 2]) {
    for (const side of [-0.5, 0.5]) {
      for (const [u, v] of [
        [-1, -1],
        [1, -1],
        [1, 1],
        [-1, -1],
        [1, 1],
        [-1, 1],
      ]) {
        const corner = [side, u * side, v / 2];
        corners.push(...[0, 1, 2].map((index) => corner[(index + 3 - axis) % 3]));
      }
    }
  }
  return facets(corners);
}

/** One metre each way, facing up. */
export const square = () =>
  facets([-0.5, 0, -0.5, -0.5, 0, 0.5, 0.5, 0, 0.5, -0.5, 0, -0.5, 0.5, 0, 0.5, 0.5, 0, -0.5]);
