// All that is in sight as one buffer, for instanced drawing.

/** @import { Mode, Vec3 } from "./values.js" */
import { MODES } from "./values.js";

/**
 * @typedef {object} Instance Scale a model of one metre each way, rotate it, and add the position.
 * @property {bigint} character
 * @property {Vec3} position A character's feet or a body's centre, less the origin that was given.
 * @property {Vec3 & {w: number}} rotation A quaternion.
 * @property {Vec3} scale Its width, height and depth.
 * @property {number} speedMS Along the ground.
 * @property {number} pitchRad
 * @property {number} animationTimeS
 * @property {number} animation
 * @property {number} team
 * @property {number} profile
 * @property {"capsule" | "sphere" | "box"} shape
 * @property {Mode} mode
 * @property {boolean} isFar It is beyond the nearest 256, and so is placed more coarsely and has no pitch.
 */

const SHAPES = /** @type {const} */ (["capsule", "sphere", "box"]);

/** Upload `bytes` as a vertex buffer, or read it through the other views. It lasts until the next `instances`. */
export class Instances {
  /** From one instance to the next. */
  static STRIDE_BYTES = 72;
  /** Where each field is in an instance. The id has 64 bits, `animation` and `team` 32, and the last four 8. */
  static OFFSET_BYTES = Object.freeze({
    character: 0,
    position: 8,
    rotation: 20,
    scale: 36,
    speedMS: 48,
    pitchRad: 52,
    animationTimeS: 56,
    animation: 60,
    team: 64,
    profile: 68,
    shape: 69,
    mode: 70,
    isFar: 71,
  });

  /** Use `Session.instances`. @param {ArrayBuffer} buffer @param {number} count */
  constructor(buffer, count) {
    this.count = count;
    this.bytes = new Uint8Array(buffer, 0, count * Instances.STRIDE_BYTES);
    this.floats = new Float32Array(buffer, 0, this.bytes.length / 4);
    this.integers = new Uint32Array(buffer, 0, this.bytes.length / 4);
  }

  /** One instance as an object. @param {number} index @returns {Instance} */
  at(index) {
    if (!Number.isInteger(index) || index < 0 || index >= this.count) {
      throw new RangeError(`there is no instance ${index} among ${this.count}`);
    }
    const { bytes, floats, integers } = this;
    const offsets = Instances.OFFSET_BYTES;
    const start = index * Instances.STRIDE_BYTES;
    const word = (/** @type {number} */ offset) => (start + offset) / 4;
    const vec3 = (/** @type {number} */ at) => ({ x: floats[at], y: floats[at + 1], z: floats[at + 2] });
    const id = word(offsets.character);
    return {
      character: (BigInt(integers[id + 1]) << 32n) | BigInt(integers[id]),
      position: vec3(word(offsets.position)),
      rotation: { ...vec3(word(offsets.rotation)), w: floats[word(offsets.rotation) + 3] },
      scale: vec3(word(offsets.scale)),
      speedMS: floats[word(offsets.speedMS)],
      pitchRad: floats[word(offsets.pitchRad)],
      animationTimeS: floats[word(offsets.animationTimeS)],
      animation: integers[word(offsets.animation)],
      team: integers[word(offsets.team)],
      profile: bytes[start + offsets.profile],
      shape: SHAPES[bytes[start + offsets.shape]],
      mode: MODES[bytes[start + offsets.mode]],
      isFar: bytes[start + offsets.isFar] !== 0,
    };
  }
}
