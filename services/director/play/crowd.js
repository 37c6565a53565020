// Turns the session's instances into the meshes' own, with no object for each of thousands of characters.

/** @import { Pose, Vec3 } from "/sdk/index.js" */
/** @import { Camera } from "./camera.js" */
/** @import { Mesh } from "./mesh.js" */
/** @import { Frame } from "./renderer.js" */
import { Instances } from "/sdk/index.js";
import { INSTANCE_NUMBERS } from "./mesh.js";
import { SHADOW_REACH_M, shadowCentre } from "./renderer.js";
import { FIGURE } from "./shapes.js";
import { add, subtract } from "./vectors.js";

const OWN = [0.3, 0.84, 0.96, 0];
/** Teams take these in turn, and so do characters that have no team. */
const COLOURS = [
  [0.98, 0.78, 0.25, 0],
  [0.95, 0.35, 0.33, 0],
  [0.3, 0.48, 0.9, 0],
  [0.62, 0.45, 0.92, 0],
  [0.96, 0.52, 0.72, 0],
  [0.95, 0.94, 0.9, 0],
  [0.98, 0.56, 0.25, 0],
];
/** Beyond this, a figure has no limbs. In an army the distance is shorter. */
export const DETAIL_M = 35;
const ARMY_DETAIL_M = 15;
const ARMY = 1000;
const STRIDES_PER_S = 2;
const RUN_M_S = 6;
/** The numbers of the modes in an instance. */
const [FALLING, SWIMMING, FLYING] = [1, 2, 3];
const MODE_NUMBERS = new Map(Object.entries({ falling: FALLING, swimming: SWIMMING, flying: FLYING }));
const AT = Instances.OFFSET_BYTES;

/** The instances of one mesh for one pass, in an array that is kept from frame to frame. */
class Rows {
  #numbers = new Float32Array(0);
  #length = 0;

  /** @param {Float32Array} row */
  add(row) {
    if (this.#length === this.#numbers.length) {
      const larger = new Float32Array(2 * this.#length + row.length);
      larger.set(this.#numbers);
      this.#numbers = larger;
    }
    this.#numbers.set(row, this.#length);
    this.#length += row.length;
  }

  take() {
    const numbers = this.#numbers.subarray(0, this.#length);
    this.#length = 0;
    return numbers;
  }
}

export class Crowd {
  #meshes;
  /** With limbs and without, each for the screen and for shadows. */
  #figures = [0, 1].map(() => ({ solids: new Rows(), casters: new Rows() }));
  /** One figure: its offset, rotation, scale, colour and stride. */
  #row = new Float32Array(INSTANCE_NUMBERS);
  #feet = { x: 0, y: 0, z: 0 };

  /** @param {{nearFigure: Mesh, farFigure: Mesh, sphere: Mesh, box: Mesh}} meshes */
  constructor(meshes) {
    this.#meshes = meshes;
  }

  /**
   * @param {Frame} frame
   * @param {Camera} camera
   * @param {Pose} own
   * @param {Instances} others They are relative to the camera's eye.
   */
  addTo(frame, camera, own, others) {
    const { bytes, floats, integers, count } = others;
    const row = this.#row;
    const outlook = {
      camera,
      shadows: subtract(shadowCentre(camera), camera.eye),
      detailM: count > ARMY ? ARMY_DETAIL_M : DETAIL_M,
      timeS: performance.now() / 1000,
    };
    const { x, y, z } = subtract(own.feet, camera.eye);
    const turn = [0, Math.sin(own.yawRad / 2), 0, Math.cos(own.yawRad / 2)];
    row.set([x, y, z, ...turn, 2 * own.radiusM, own.heightM, 2 * own.radiusM, ...OWN]);
    this.#addFigure(outlook, Math.hypot(own.velocity.x, own.velocity.z), MODE_NUMBERS.get(own.mode) ?? 0, 0);

    for (let index = 0; index < count; index++) {
      const start = index * Instances.STRIDE_BYTES;
      const id = integers[(start + AT.character) / 4];
      const colour = COLOURS[(integers[(start + AT.team) / 4] || id) % COLOURS.length];
      if (bytes[start + AT.shape]) {
        this.#addBody(frame, camera, others.at(index), colour);
        continue;
      }
      // Position, rotation and scale follow each other in both.
      for (let number = 0; number < 10; number++) row[number] = floats[(start + AT.position) / 4 + number];
      row.set(colour, 10);
      this.#addFigure(outlook, floats[(start + AT.speedMS) / 4], bytes[start + AT.mode], id % 97);
    }
    for (const [index, mesh] of [this.#meshes.nearFigure, this.#meshes.farFigure].entries()) {
      frame.solids.push([mesh, this.#figures[index].solids.take()]);
      frame.casters.push([mesh, this.#figures[index].casters.take()]);
    }
  }

  /** @param {Frame} frame @param {Camera} camera @param {import("/sdk/index.js").Instance} body @param {number[]} colour */
  #addBody(frame, camera, { position, rotation, scale, shape }, colour) {
    const mesh = shape === "box" ? this.#meshes.box : this.#meshes.sphere;
    const instance = { offset: add(position, camera.eye), rotation, scale, colour };
    frame.solids.push([mesh, instance]);
    frame.casters.push([mesh, instance]);
  }

  /**
   * Makes the upright capsule in the row a figure that leans and strides, and adds that.
   * @param {{camera: Camera, shadows: Vec3, detailM: number, timeS: number}} outlook
   * @param {number} speedMS
   * @param {number} mode
   * @param {number} phaseRad
   */
  #addFigure({ camera, shadows, detailM, timeS }, speedMS, mode, phaseRad) {
    const row = this.#row;
    const [x, y, z, , sinYaw, , cosYaw, widthM, heightM] = row;
    const pace = Math.min(speedMS / RUN_M_S, 1);
    const stride = mode === FALLING ? 0.8 : pace * Math.sin(timeS * STRIDES_PER_S * 2 * Math.PI + phaseRad);
    const leanRad = pace * (mode === SWIMMING || mode === FLYING ? 0.6 : 0.12);
    const sinLean = Math.sin(leanRad / 2);
    const cosLean = Math.cos(leanRad / 2);
    row[1] += 0.06 * (pace - Math.min(Math.abs(stride), pace));
    row[3] = cosYaw * sinLean;
    row[4] = sinYaw * cosLean;
    row[5] = -sinYaw * sinLean;
    row[6] = cosYaw * cosLean;
    row[7] = widthM / (2 * FIGURE.radiusM);
    row[8] = heightM / FIGURE.heightM;
    row[9] = row[7];
    row[14] = stride;

    const { solids, casters } = this.#figures[Math.hypot(x, y, z) < detailM * row[8] ? 0 : 1];
    this.#feet.x = camera.eye.x + x;
    this.#feet.y = camera.eye.y + y;
    this.#feet.z = camera.eye.z + z;
    if (camera.sees(this.#feet, heightM + widthM)) solids.add(row);
    if (Math.hypot(x - shadows.x, y - shadows.y, z - shadows.z) < 2 * SHADOW_REACH_M) casters.add(row);
  }
}
