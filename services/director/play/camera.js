// A camera that orbits the player.

/** @import { Pose, Vec3 } from "/sdk/index.js" */
import { add, cross, dot, normalize, subtract, UP, vec, ZERO } from "./vectors.js";

/** The tangent of half the field of view, along the screen's shorter side. */
const HALF_VIEW = 0.5;
/** The camera stays this far in front of what would hide the player. */
const CLEARANCE_M = 0.4;

/** @param {number} value @param {number} least @param {number} most */
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

export class Camera {
  /** The built-in level's pond lies this way. */
  yawRad = -1.5;
  #pitchRad = -0.2;
  #distanceM = 8.5;
  eye = ZERO;
  forward = ZERO;
  right = ZERO;
  up = ZERO;
  /** The tangents of half the field of view. */
  halfWidth = 1;
  halfHeight = 1;

  /** @param {number} yawRad @param {number} pitchRad */
  turn(yawRad, pitchRad) {
    this.yawRad += yawRad;
    this.#pitchRad = clamp(this.#pitchRad + pitchRad, -1.4, 0.5);
  }

  /** @param {number} steps */
  zoom(steps) {
    this.#distanceM = clamp(this.#distanceM * 1.12 ** steps, 2.5, 60);
  }

  /**
   * @param {Pose} own
   * @param {number} aspect
   * @param {(from: Vec3, way: Vec3, reachM: number) => number} cast How far a ray gets.
   */
  follow(own, aspect, cast) {
    const level = Math.cos(this.#pitchRad);
    this.forward = vec(Math.sin(this.yawRad) * level, Math.sin(this.#pitchRad), Math.cos(this.yawRad) * level);
    this.right = normalize(cross(this.forward, UP));
    this.up = cross(this.right, this.forward);
    this.halfWidth = HALF_VIEW * Math.max(aspect, 1);
    this.halfHeight = this.halfWidth / aspect;
    const head = add(own.feet, UP, 0.95 * own.heightM);
    const back = subtract(ZERO, this.forward);
    const freeM = cast(head, back, this.#distanceM + CLEARANCE_M) - CLEARANCE_M;
    this.eye = add(head, back, Math.max(freeM, 0.1));
  }

  /** A point's place on the screen, from -1 to 1 each way, and its depth. @param {Vec3} point */
  project(point) {
    const offset = subtract(point, this.eye);
    const depthM = dot(offset, this.forward);
    return {
      x: dot(offset, this.right) / (depthM * this.halfWidth),
      y: dot(offset, this.up) / (depthM * this.halfHeight),
      depthM,
    };
  }

  /**
   * Whether any of a sphere may be in view.
   * @param {Vec3} centre
   * @param {number} radiusM
   */
  sees(centre, radiusM) {
    const offset = subtract(centre, this.eye);
    const depthM = dot(offset, this.forward);
    const isWithin = (/** @type {Vec3} */ axis, /** @type {number} */ half) =>
      Math.abs(dot(offset, axis)) < depthM * half + radiusM * Math.hypot(1, half);
    return isWithin(this.right, this.halfWidth) && isWithin(this.up, this.halfHeight);
  }
}
