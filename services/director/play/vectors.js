// Arithmetic on vectors and rotations.

/** @import { Vec3 } from "/sdk/index.js" */
/** @typedef {Vec3 & {w: number}} Quat */

/** @param {number} x @param {number} y @param {number} z @returns {Vec3} */
export const vec = (x, y, z) => ({ x, y, z });
/** @param {Vec3} a @param {Vec3} b @returns {Vec3} `a`, plus `b` times `factor`. */
export const add = (a, b, factor = 1) => vec(a.x + b.x * factor, a.y + b.y * factor, a.z + b.z * factor);
/** @param {Vec3} a @param {Vec3} b */
export const subtract = (a, b) => add(a, b, -1);
/** @param {Vec3} a @param {Vec3} b */
export const dot = (a, b) => a.x * b.x + a.y * b.y + a.z * b.z;
/** @param {Vec3} a @param {Vec3} b */
export const cross = (a, b) => vec(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x);
/** @param {Vec3} a */
export const length = (a) => Math.sqrt(dot(a, a));
/** @param {Vec3} a */
export const normalize = (a) => add(ZERO, a, 1 / (length(a) || 1));
/** @param {ArrayLike<number>} numbers @param {number} at */
export const vecAt = (numbers, at) => vec(numbers[at], numbers[at + 1], numbers[at + 2]);

export const ZERO = vec(0, 0, 0);
export const ONE = vec(1, 1, 1);
export const UP = vec(0, 1, 0);

/**
 * A lean forwards, and then a turn about +Y.
 * @param {number} yawRad
 * @returns {Quat}
 */
export function rotation(yawRad, leanRad = 0) {
  const [sinYaw, cosYaw] = [Math.sin(yawRad / 2), Math.cos(yawRad / 2)];
  const [sinLean, cosLean] = [Math.sin(leanRad / 2), Math.cos(leanRad / 2)];
  return { x: cosYaw * sinLean, y: sinYaw * cosLean, z: -sinYaw * sinLean, w: cosYaw * cosLean };
}

/**
 * How far along a ray it meets a triangle, or infinity.
 * @param {Vec3} from
 * @param {Vec3} way
 * @param {Vec3[]} corners
 */
export function rayToTriangle(from, way, [a, b, c]) {
  const normal = cross(subtract(b, a), subtract(c, a));
  const distanceM = dot(subtract(a, from), normal) / dot(way, normal);
  const point = add(from, way, distanceM);
  const isInside = (/** @type {Vec3} */ start, /** @type {Vec3} */ end) =>
    dot(cross(subtract(end, start), subtract(point, start)), normal) >= 0;
  return distanceM > 0 && isInside(a, b) && isInside(b, c) && isInside(c, a) ? distanceM : Infinity;
}
