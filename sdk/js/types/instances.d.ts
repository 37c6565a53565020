/** Upload `bytes` as a vertex buffer, or read it through the other views. It lasts until the next `instances`. */
export class Instances {
    /** From one instance to the next. */
    static STRIDE_BYTES: number;
    /** Where each field is in an instance. The id has 64 bits, `animation` and `team` 32, and the last four 8. */
    static OFFSET_BYTES: Readonly<{
        character: 0;
        position: 8;
        rotation: 20;
        scale: 36;
        speedMS: 48;
        pitchRad: 52;
        animationTimeS: 56;
        animation: 60;
        team: 64;
        profile: 68;
        shape: 69;
        mode: 70;
        isFar: 71;
    }>;
    /** Use `Session.instances`. @param {ArrayBuffer} buffer @param {number} count */
    constructor(buffer: ArrayBuffer, count: number);
    count: number;
    bytes: Uint8Array<ArrayBuffer>;
    floats: Float32Array<ArrayBuffer>;
    integers: Uint32Array<ArrayBuffer>;
    /** One instance as an object. @param {number} index @returns {Instance} */
    at(index: number): Instance;
}
/**
 * Scale a model of one metre each way, rotate it, and add the position.
 */
export type Instance = {
    character: bigint;
    /**
     * A character's feet or a body's centre, less the origin that was given.
     */
    position: Vec3;
    /**
     * A quaternion.
     */
    rotation: Vec3 & {
        w: number;
    };
    /**
     * Its width, height and depth.
     */
    scale: Vec3;
    /**
     * Along the ground.
     */
    speedMS: number;
    pitchRad: number;
    animationTimeS: number;
    animation: number;
    team: number;
    profile: number;
    shape: "capsule" | "sphere" | "box";
    mode: Mode;
    /**
     * It is beyond the nearest 256, and so is placed more coarsely and has no pitch.
     */
    isFar: boolean;
};
import type { Vec3 } from "./values.js";
import type { Mode } from "./values.js";
