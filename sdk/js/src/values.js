// Reads and writes the structs of throng.h, as they are laid out in WebAssembly.

/** @import { Module, Reader } from "./module.js" */
import { invalid } from "./module.js";

/** @typedef {{x: number, y: number, z: number}} Vec3 */
/** @typedef {{min: Vec3, max: Vec3}} Bounds A box along the axes. */
/** @typedef {"walking" | "falling" | "swimming" | "flying" | "none" | "climbing"} Mode */

/**
 * @typedef {object} Input What the player wants during one frame. `{}` is standing still, and facing +Z.
 * @property {Partial<Vec3>} [direction] In world axes. Its length, up to 1, is the strength.
 * @property {number} [yawRad] About +Y. Zero faces +Z, and a quarter turn +X.
 * @property {number} [pitchRad]
 * @property {boolean} [jump]
 * @property {boolean} [crouch]
 * @property {number} [abilities] Flags from `Level.abilityFlag`.
 */

/**
 * @typedef {object} Pose A character as it should be drawn now. It is an upright capsule, unless it is a body.
 * @property {bigint} character
 * @property {Vec3} feet The capsule's lowest point, or a body's centre.
 * @property {Vec3} velocity Relative to its platform, if it has one.
 * @property {number} yawRad
 * @property {number} radiusM
 * @property {number} heightM
 * @property {Mode} mode
 * @property {boolean} isCrouched
 * @property {number} profile 0 for none, and otherwise its place among the profiles, in the order of their names.
 */

/**
 * @typedef {object} AnimationState
 * @property {number} pitchRad How far up it looks.
 * @property {number} animationTimeS How far into its animation it is.
 * @property {number} animation The number that the game's backend has set.
 */

/**
 * @typedef {object} Body A rigid body: turn its shape by the orientation, then add the centre.
 * @property {Vec3} centre
 * @property {Vec3} size Along its own axes. For a sphere, each is the diameter.
 * @property {Vec3 & {w: number}} orientation A quaternion.
 * @property {"sphere" | "box"} shape
 */

/** @typedef {{pivot: Vec3, yawRad: number}} Platform Turn its triangles about +Y, then add the pivot. */
/** @typedef {{bounds: Bounds, yawRad: number}} Ladder A box in which characters climb, and the way that they face. */

/**
 * @typedef {object} WorldObject A door or a platform that the game's backend has set. It is an upright box, or a deck.
 * @property {number} id
 * @property {Vec3} centre
 * @property {Vec3} size
 * @property {number} yawRad
 * @property {boolean} isDoor
 * @property {boolean} isOpen
 */

/** @typedef {{levelHash: bigint, receivedBytes: number, totalBytes: number}} LevelProgress */

/**
 * @typedef {object} Stats How a session is going. The counts are since it began.
 * @property {number} sentBytes
 * @property {number} receivedBytes
 * @property {number} corrections Of wrong predictions. Teleports and respawns do not count.
 * @property {number} handoffs
 * @property {number} resumes
 * @property {number} roundTripMs As of the last ping, of which there is one every 5 s. Zero before the first.
 * @property {number} loss The share of the gateway's packets that were lost between the last two pings.
 * @property {boolean} isResuming The client is replacing its connection. The character goes on moving meanwhile.
 */

/** @type {Mode[]} */
export const MODES = ["walking", "falling", "swimming", "flying", "none", "climbing"];
const JUMP = 1;
const CROUCH = 2;

/** @type {Reader<number>} */
export const u8 = (view, at) => view.getUint8(at);
/** @type {Reader<number>} */
export const u16 = (view, at) => view.getUint16(at, true);
/** @type {Reader<number>} */
export const u32 = (view, at) => view.getUint32(at, true);
/** @type {Reader<bigint>} */
export const u64 = (view, at) => view.getBigUint64(at, true);
/** @type {Reader<number>} */
export const f64 = (view, at) => view.getFloat64(at, true);
/** @type {Reader<boolean>} */
const bool = (view, at) => view.getUint8(at) !== 0;
/** @type {Reader<number>} */
const count = (view, at) => Number(u64(view, at));
/** @type {Reader<Vec3>} */
export const vec3 = (view, at) => ({ x: f64(view, at), y: f64(view, at + 8), z: f64(view, at + 16) });
/** A copy of a `ThrongBytes`. @type {Reader<Uint8Array<ArrayBuffer>>} */
export const bytes = (view, at) => new Uint8Array(view.buffer, u32(view, at), u32(view, at + 4)).slice();
/** @type {Reader<string>} */
export const text = (view, at) => new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes(view, at));

export const BOUNDS = {
  bytes: 48,
  /** @type {Reader<Bounds>} */
  read: (view, at) => ({ min: vec3(view, at), max: vec3(view, at + 24) }),
};

export const LADDER = {
  bytes: 56,
  /** @type {Reader<Ladder>} */
  read: (view, at) => ({ bounds: BOUNDS.read(view, at), yawRad: f64(view, at + 48) }),
};

export const POSE = {
  bytes: 88,
  /** @type {Reader<Pose>} */
  read: (view, at) => ({
    character: u64(view, at),
    feet: vec3(view, at + 8),
    velocity: vec3(view, at + 32),
    yawRad: f64(view, at + 56),
    radiusM: f64(view, at + 64),
    heightM: f64(view, at + 72),
    mode: MODES[u32(view, at + 80)],
    isCrouched: bool(view, at + 84),
    profile: u8(view, at + 85),
  }),
};

export const PLATFORM = {
  bytes: 32,
  /** @type {Reader<Platform>} */
  read: (view, at) => ({ pivot: vec3(view, at), yawRad: f64(view, at + 24) }),
};

export const OBJECT = {
  bytes: 64,
  /** @type {Reader<WorldObject>} */
  read: (view, at) => ({
    centre: vec3(view, at),
    size: vec3(view, at + 24),
    yawRad: f64(view, at + 48),
    id: u32(view, at + 56),
    isDoor: bool(view, at + 60),
    isOpen: bool(view, at + 61),
  }),
};

/** @type {Reader<AnimationState>} */
export const animationState = (view, at) => ({
  pitchRad: f64(view, at),
  animationTimeS: f64(view, at + 8),
  animation: u32(view, at + 16),
});

/** @type {Reader<Body>} */
export const body = (view, at) => ({
  centre: vec3(view, at),
  size: vec3(view, at + 24),
  orientation: { ...vec3(view, at + 48), w: f64(view, at + 72) },
  shape: u32(view, at + 80) === 0 ? "sphere" : "box",
});

/** @type {Reader<LevelProgress>} */
export const levelProgress = (view, at) => ({
  levelHash: u64(view, at),
  receivedBytes: count(view, at + 8),
  totalBytes: count(view, at + 16),
});

/** @type {Reader<Stats>} */
export const stats = (view, at) => ({
  sentBytes: count(view, at),
  receivedBytes: count(view, at + 8),
  corrections: count(view, at + 16),
  handoffs: count(view, at + 24),
  resumes: count(view, at + 32),
  roundTripMs: u32(view, at + 40) / 1000,
  loss: view.getFloat32(at + 44, true),
  isResuming: bool(view, at + 48),
});

/** @param {Module} module @param {number[]} numbers @returns {number} A pointer to them. */
function writeNumbers(module, numbers) {
  for (const [index, number] of numbers.entries()) module.view.setFloat64(module.input + 8 * index, number, true);
  return module.input;
}

/** @param {Module} module @param {Vec3} vector @returns {number} A pointer to it. */
export const writeVec3 = (module, { x, y, z }) => writeNumbers(module, [x, y, z]);

/** @param {Module} module @param {Bounds} bounds @returns {number} A pointer to it. */
export const writeBounds = (module, { min, max }) => writeNumbers(module, [min.x, min.y, min.z, max.x, max.y, max.z]);

/** @param {Module} module @param {Input} input @returns {number} A pointer to it. */
export function writeInput(module, { direction = {}, yawRad = 0, pitchRad = 0, jump, crouch, abilities = 0 }) {
  if (Array.isArray(direction)) throw invalid("direction must be an object with x, y and z");
  const { x = 0, y = 0, z = 0 } = direction;
  module.view.setUint8(module.input + 40, abilities | (jump ? JUMP : 0) | (crouch ? CROUCH : 0));
  return writeNumbers(module, [x, y, z, yawRad, pitchRad]);
}
