/** @param {Module} module @param {Input} input @returns {number} A pointer to it. */
export function writeInput(module: Module, { direction, yawRad, pitchRad, jump, crouch, abilities }: Input): number;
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
export const MODES: Mode[];
/** @type {Reader<number>} */
export const u8: Reader<number>;
/** @type {Reader<number>} */
export const u16: Reader<number>;
/** @type {Reader<number>} */
export const u32: Reader<number>;
/** @type {Reader<bigint>} */
export const u64: Reader<bigint>;
/** @type {Reader<number>} */
export const f64: Reader<number>;
/** @type {Reader<Vec3>} */
export const vec3: Reader<Vec3>;
/** A copy of a `ThrongBytes`. @type {Reader<Uint8Array<ArrayBuffer>>} */
export const bytes: Reader<Uint8Array<ArrayBuffer>>;
/** @type {Reader<string>} */
export const text: Reader<string>;
export namespace BOUNDS {
    let bytes: number;
    let read: Reader<Bounds>;
}
export namespace LADDER {
    let bytes_1: number;
    export { bytes_1 as bytes };
    let read_1: Reader<Ladder>;
    export { read_1 as read };
}
export namespace POSE {
    let bytes_2: number;
    export { bytes_2 as bytes };
    let read_2: Reader<Pose>;
    export { read_2 as read };
}
export namespace PLATFORM {
    let bytes_3: number;
    export { bytes_3 as bytes };
    let read_3: Reader<Platform>;
    export { read_3 as read };
}
export namespace OBJECT {
    let bytes_4: number;
    export { bytes_4 as bytes };
    let read_4: Reader<WorldObject>;
    export { read_4 as read };
}
/** @type {Reader<AnimationState>} */
export const animationState: Reader<AnimationState>;
/** @type {Reader<Body>} */
export const body: Reader<Body>;
/** @type {Reader<LevelProgress>} */
export const levelProgress: Reader<LevelProgress>;
/** @type {Reader<Stats>} */
export const stats: Reader<Stats>;
export function writeVec3(module: Module, { x, y, z }: Vec3): number;
export function writeBounds(module: Module, { min, max }: Bounds): number;
export type Vec3 = {
    x: number;
    y: number;
    z: number;
};
/**
 * A box along the axes.
 */
export type Bounds = {
    min: Vec3;
    max: Vec3;
};
export type Mode = "walking" | "falling" | "swimming" | "flying" | "none" | "climbing";
/**
 * What the player wants during one frame. `{}` is standing still, and facing +Z.
 */
export type Input = {
    /**
     * In world axes. Its length, up to 1, is the strength.
     */
    direction?: Partial<Vec3> | undefined;
    /**
     * About +Y. Zero faces +Z, and a quarter turn +X.
     */
    yawRad?: number | undefined;
    pitchRad?: number | undefined;
    jump?: boolean | undefined;
    crouch?: boolean | undefined;
    /**
     * Flags from `Level.abilityFlag`.
     */
    abilities?: number | undefined;
};
/**
 * A character as it should be drawn now. It is an upright capsule, unless it is a body.
 */
export type Pose = {
    character: bigint;
    /**
     * The capsule's lowest point, or a body's centre.
     */
    feet: Vec3;
    /**
     * Relative to its platform, if it has one.
     */
    velocity: Vec3;
    yawRad: number;
    radiusM: number;
    heightM: number;
    mode: Mode;
    isCrouched: boolean;
    /**
     * 0 for none, and otherwise its place among the profiles, in the order of their names.
     */
    profile: number;
};
export type AnimationState = {
    /**
     * How far up it looks.
     */
    pitchRad: number;
    /**
     * How far into its animation it is.
     */
    animationTimeS: number;
    /**
     * The number that the game's backend has set.
     */
    animation: number;
};
/**
 * A rigid body: turn its shape by the orientation, then add the centre.
 */
export type Body = {
    centre: Vec3;
    /**
     * Along its own axes. For a sphere, each is the diameter.
     */
    size: Vec3;
    /**
     * A quaternion.
     */
    orientation: Vec3 & {
        w: number;
    };
    shape: "sphere" | "box";
};
/**
 * Turn its triangles about +Y, then add the pivot.
 */
export type Platform = {
    pivot: Vec3;
    yawRad: number;
};
/**
 * A box in which characters climb, and the way that they face.
 */
export type Ladder = {
    bounds: Bounds;
    yawRad: number;
};
/**
 * A door or a platform that the game's backend has set. It is an upright box, or a deck.
 */
export type WorldObject = {
    id: number;
    centre: Vec3;
    size: Vec3;
    yawRad: number;
    isDoor: boolean;
    isOpen: boolean;
};
export type LevelProgress = {
    levelHash: bigint;
    receivedBytes: number;
    totalBytes: number;
};
/**
 * How a session is going. The counts are since it began.
 */
export type Stats = {
    sentBytes: number;
    receivedBytes: number;
    /**
     * Of wrong predictions. Teleports and respawns do not count.
     */
    corrections: number;
    handoffs: number;
    resumes: number;
    /**
     * As of the last ping, of which there is one every 5 s. Zero before the first.
     */
    roundTripMs: number;
    /**
     * The share of the gateway's packets that were lost between the last two pings.
     */
    loss: number;
    /**
     * The client is replacing its connection. The character goes on moving meanwhile.
     */
    isResuming: boolean;
};
import type { Module } from "./module.js";
import type { Reader } from "./module.js";
