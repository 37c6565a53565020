// Lists what a frame draws: the level, what moves in it, the characters, and the server's position.

/** @import { Bounds, Instances, Level, Pose, Session, Vec3 } from "/sdk/index.js" */
/** @import { Camera } from "./camera.js" */
/** @import { Instance } from "./mesh.js" */
/** @import { Frame } from "./renderer.js" */
import { Crowd, DETAIL_M } from "./crowd.js";
import { Ground } from "./ground.js";
import { Mesh } from "./mesh.js";
import { Renderer } from "./renderer.js";
import * as shapes from "./shapes.js";
import { add, length, ONE, rotation, subtract, UP, vec, ZERO } from "./vectors.js";

const SERVER = [1, 0.66, 0.22, 0.08];
const WATER = [0.1, 0.5, 0.66, 0.7];
const WOOD = [0.72, 0.5, 0.3, 0];
const DOOR = [0.62, 0.3, 0.24, 0];
const RUNG_M = 0.4;
const MAX_RUNGS = 200;

/** @param {Pose} pose */
function figureScale({ radiusM, heightM }) {
  const width = radiusM / shapes.FIGURE.radiusM;
  return vec(width, heightM / shapes.FIGURE.heightM, width);
}

/** @param {Bounds} bounds */
const centreOf = ({ min, max }) => add(min, subtract(max, min), 0.5);

export class Scene {
  #renderer;
  #meshes;
  #crowd;
  /** @type {{level: Level, ground: Ground, models: Map<string, Mesh>} | null} */
  #loaded = null;

  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    this.#renderer = new Renderer(canvas);
    const gl = this.#renderer.gl;
    this.#meshes = {
      nearFigure: new Mesh(gl, shapes.nearFigure()),
      farFigure: new Mesh(gl, shapes.farFigure()),
      outline: new Mesh(gl, shapes.outline()),
      sphere: new Mesh(gl, shapes.sphere()),
      box: new Mesh(gl, shapes.box()),
      square: new Mesh(gl, shapes.square()),
    };
    this.#crowd = new Crowd(this.#meshes);
  }

  /** @param {Level | null} level */
  setLevel(level) {
    this.#loaded?.ground.free();
    this.#loaded?.level.free();
    for (const mesh of this.#loaded?.models.values() ?? []) mesh.free();
    this.#loaded = level && { level, ground: new Ground(this.#renderer.gl, level), models: new Map() };
  }

  isReady() {
    return this.#renderer.isReady();
  }

  /**
   * How far a ray gets.
   * @param {Vec3} from
   * @param {Vec3} way
   * @param {number} reachM
   */
  cast(from, way, reachM) {
    return this.#loaded?.ground.cast(from, way, reachM) ?? reachM;
  }

  /**
   * @param {Camera} camera
   * @param {Session} session
   * @param {Pose} own
   * @param {Instances} others They are relative to the camera's eye.
   * @param {Vec3 | null} serverFeet
   */
  draw(camera, session, own, others, serverFeet) {
    if (!this.#loaded) return;
    const { level, ground } = this.#loaded;
    /** @type {Frame} */
    const frame = { casters: [], solids: [], water: [], outlines: [] };
    this.#crowd.addTo(frame, camera, own, others);
    this.#addObjects(frame, session, level);
    this.#addLadders(frame, camera, level);
    // Slow frames are few, so each builds more.
    ground.addTo(frame, camera, this.#renderer.farM, this.#renderer.isSoftware ? 20 : 0);
    for (const bounds of level.water()) {
      const offset = { ...centreOf(bounds), y: bounds.max.y };
      const scale = { ...subtract(bounds.max, bounds.min), y: 1 };
      frame.water.push([this.#meshes.square, { offset, rotation: rotation(0), scale, colour: WATER }]);
    }
    // Where the two agree, the outline would only hide the figure.
    if (serverFeet && length(subtract(serverFeet, own.feet)) > 0.02) {
      const instance = { offset: serverFeet, rotation: rotation(0), scale: figureScale(own), colour: SERVER };
      frame.outlines.push([this.#meshes.outline, instance]);
    }
    this.#renderer.draw(camera, frame);
  }

  /** @param {Frame} frame @param {Mesh} mesh @param {Instance} instance */
  #addSolid(frame, mesh, instance) {
    frame.solids.push([mesh, instance]);
    frame.casters.push([mesh, instance]);
  }

  /** @param {Frame} frame @param {Session} session @param {Level} level */
  #addObjects(frame, session, level) {
    for (const [index, { pivot, yawRad }] of session.platforms().entries()) {
      const mesh = this.#model(`platform ${index}`, () => level.platformTriangles(index));
      this.#addSolid(frame, mesh, { offset: pivot, rotation: rotation(yawRad), scale: ONE, colour: WOOD });
    }
    for (const { id, centre, size, yawRad, isDoor, isOpen } of session.objects()) {
      const deck = session.objectDeck(id);
      const instance = { offset: centre, rotation: rotation(yawRad), scale: size, colour: isDoor ? DOOR : WOOD };
      if (deck !== null) {
        const mesh = this.#model(`deck ${deck}`, () => level.deckTriangles(deck));
        this.#addSolid(frame, mesh, { ...instance, scale: ONE });
      } else if (!isOpen) {
        this.#addSolid(frame, this.#meshes.box, instance);
      }
    }
  }

  /** @param {Frame} frame @param {Camera} camera @param {Level} level */
  #addLadders(frame, camera, level) {
    for (const { bounds, yawRad } of level.ladders()) {
      const size = subtract(bounds.max, bounds.min);
      if (length(subtract(centreOf(bounds), camera.eye)) > length(size) / 2 + 2 * DETAIL_M) continue;
      const facing = vec(Math.sin(yawRad), 0, Math.cos(yawRad));
      const widthM = Math.abs(facing.z) * size.x + Math.abs(facing.x) * size.z;
      const depthM = Math.abs(facing.x) * size.x + Math.abs(facing.z) * size.z;
      const foot = add({ ...centreOf(bounds), y: bounds.min.y }, facing, depthM / 2 - 0.05);
      const first = Math.max(1, Math.floor((camera.eye.y - foot.y) / RUNG_M) - MAX_RUNGS / 2);
      for (let rung = first; rung < first + MAX_RUNGS && rung * RUNG_M <= size.y; rung++) {
        const offset = add(foot, UP, rung * RUNG_M);
        const instance = { offset, rotation: rotation(yawRad), scale: vec(widthM, 0.06, 0.06), colour: WOOD };
        this.#addSolid(frame, this.#meshes.box, instance);
      }
    }
  }

  /** @param {string} name @param {() => Float64Array} triangles */
  #model(name, triangles) {
    const models = this.#loaded?.models;
    const mesh = models?.get(name) ?? new Mesh(this.#renderer.gl, shapes.facets(triangles(), ZERO));
    models?.set(name, mesh);
    return mesh;
  }
}
