// The map: its camera, its controls and its frames.

/** @import { Crowd } from "./crowd.js" */
/** @import { Character, Cluster, Path, PilotState, World } from "./types.js" */
import { Camera } from "./camera.js";
import { byId, setText } from "./dom.js";
import { drawCrowd } from "./draw-crowd.js";
import { drawPilot, drawSelection, drawViewRadius } from "./draw-markers.js";
import { drawPath } from "./draw-path.js";
import { drawBodies, drawGamePlatforms } from "./draw-solids.js";
import { drawLadders, drawPlatforms, drawZones } from "./draw-zones.js";
import { distance } from "./format.js";
import { watchGestures } from "./gestures.js";
import { Navmesh } from "./navmesh.js";
import { Solids } from "./solids.js";
import { Terrain } from "./terrain.js";

const PICK_RADIUS_PX = 14;
const FIT_MARGIN_M = 20;
const MAX_SCALE_BAR_PX = 100;

/** @param {string} id */
const contextOf = (id) =>
  /** @type {CanvasRenderingContext2D} */ (/** @type {HTMLCanvasElement} */ (byId(id)).getContext("2d"));

export class LiveMap {
  camera = new Camera();
  /** @type {string | null} */
  selectedId = null;
  /** @type {PilotState | null} */
  pilot = null;
  /** @type {Cluster | null} */
  #cluster = null;
  /** The selected character's. @type {Path | null} */
  #path = null;
  /** The level and zones have a canvas of their own, because most frames do not change them. */
  #ground = contextOf("ground");
  #figures = contextOf("map");
  #isGroundStale = true;
  #isFollowing = false;
  #isNavmeshShown = false;
  /** The view keeps the whole crowd in sight until the user moves it. */
  #isFitting = true;
  #drawn_ms = 0;
  #solids = new Solids();
  #world;
  #crowd;
  #terrain;
  #navmesh;
  #redrawGround = () => {
    this.#isGroundStale = true;
  };

  /** @param {World} world @param {Crowd} crowd @param {(id: string | null) => void} onPick */
  constructor(world, crowd, onPick) {
    this.#world = world;
    this.#crowd = crowd;
    this.#terrain = new Terrain(world, this.#redrawGround);
    this.#navmesh = new Navmesh(world, this.#redrawGround);
    this.#watchControls(onPick);
    this.#resize();
    new ResizeObserver(() => this.#resize()).observe(this.#figures.canvas);
    /** @param {number} now_ms */
    const frame = (now_ms) => {
      requestAnimationFrame(frame);
      if (this.#cluster) this.#draw(this.#cluster, now_ms);
    };
    requestAnimationFrame(frame);
  }

  /** Draws another version of the level. The navmesh is fetched afresh anyway. @param {World} world */
  showLevel(world) {
    Object.assign(this.#world, world);
    this.#terrain = new Terrain(this.#world, this.#redrawGround);
    this.#redrawGround();
  }

  /** @param {Cluster} cluster */
  show(cluster) {
    if (this.#isFitting && (!this.#cluster || this.#isCrowdOutOfView())) this.#fitCrowd();
    if (!this.#cluster) {
      this.camera.ease(Infinity);
      this.#solids.watch(this.camera);
    }
    this.#cluster = cluster;
    this.#isGroundStale = true;
  }

  /** @param {string | null} id */
  select(id) {
    this.selectedId = id;
    this.#path = null;
    // The navmesh stays until the next character's profile is known, since it is often the same.
    if (id === null) this.showSelected(null);
  }

  /** Shows the selected character's path, and the navmesh of its profile. @param {Character | null} character */
  showSelected(character) {
    this.#path = character?.path ?? null;
    this.#navmesh.profile = character?.state?.profile ?? "";
  }

  /** Keeps the selected character in the centre. @param {boolean} isFollowing */
  follow(isFollowing, min_px_per_m = 0) {
    this.#isFollowing = isFollowing;
    if (isFollowing) this.#isFitting = false;
    this.camera.goal.px_per_m = Math.max(this.camera.goal.px_per_m, min_px_per_m);
    byId("follow").setAttribute("aria-pressed", String(isFollowing));
  }

  /** @param {(id: string | null) => void} onPick */
  #watchControls(onPick) {
    const { camera } = this;
    const { canvas } = this.#figures;
    /** @param {number} x_px @param {number} y_px */
    const dotAt = (x_px, y_px) =>
      this.#crowd.nearest(camera.pointAt(x_px, y_px), Math.max(0.5, PICK_RADIUS_PX / camera.px_per_m));
    /** @type {Camera["zoom"]} */
    const zoom = (factor, x_px, y_px) => {
      this.#isFitting = false;
      camera.zoom(factor, x_px, y_px);
    };
    watchGestures(canvas, {
      zoom,
      drag: (dx_px, dy_px) => {
        this.follow(false);
        this.#isFitting = false;
        this.#isGroundStale = true;
        camera.drag(dx_px, dy_px);
      },
      click: (x_px, y_px) => {
        const dot = dotAt(x_px, y_px);
        if (dot) onPick(dot.id);
      },
      hover: (x_px, y_px) => {
        canvas.style.cursor = dotAt(x_px, y_px) ? "pointer" : "";
      },
    });
    byId("zoom-in").onclick = () => zoom(2);
    byId("zoom-out").onclick = () => zoom(0.5);
    byId("follow").onclick = () => this.follow(!this.#isFollowing);
    byId("navmesh").onclick = () => this.#showNavmesh(!this.#isNavmeshShown);
    byId("fit-crowd").onclick = () => {
      this.follow(false);
      this.#isFitting = true;
      this.#fitCrowd();
    };
    byId("fit-level").onclick = () => {
      const { min, max } = this.#world;
      this.follow(false);
      this.#isFitting = false;
      camera.fit({ left_m: min[0], top_m: min[2], right_m: max[0], bottom_m: max[2] });
    };
  }

  /** @param {boolean} isShown */
  #showNavmesh(isShown) {
    this.#isNavmeshShown = isShown;
    this.#isGroundStale = true;
    byId("navmesh").setAttribute("aria-pressed", String(isShown));
    for (const id of ["navmesh-key", "costly-key"]) byId(id).hidden = !isShown;
  }

  #isCrowdOutOfView() {
    const [all, view] = [this.#crowd.bounds(0), this.camera.bounds()];
    if (!all) return false;
    return (
      all.left_m < view.left_m || all.top_m < view.top_m || all.right_m > view.right_m || all.bottom_m > view.bottom_m
    );
  }

  #fitCrowd() {
    const { spawn, view_radius_m: reach_m, min, max } = this.#world;
    const aroundSpawn = {
      left_m: Math.max(min[0], spawn[0] - reach_m),
      top_m: Math.max(min[2], spawn[2] - reach_m),
      right_m: Math.min(max[0], spawn[0] + reach_m),
      bottom_m: Math.min(max[2], spawn[2] + reach_m),
    };
    this.camera.fit(this.#crowd.bounds(FIT_MARGIN_M) ?? aroundSpawn);
  }

  #resize() {
    const { camera } = this;
    camera.width_px = this.#figures.canvas.clientWidth;
    camera.height_px = this.#figures.canvas.clientHeight;
    for (const context of [this.#ground, this.#figures]) {
      context.canvas.width = Math.round(camera.width_px * devicePixelRatio);
      context.canvas.height = Math.round(camera.height_px * devicePixelRatio);
      context.scale(devicePixelRatio, devicePixelRatio);
    }
    this.#isGroundStale = true;
    // Resizing clears a canvas, which would flash until the next frame.
    if (this.#cluster) this.#draw(this.#cluster, this.#drawn_ms);
  }

  /** Where the selected character is drawn. The pilot's own client knows that sooner than the cluster. */
  #selectedPlace() {
    const own = this.pilot?.id === this.selectedId && this.pilot.smoothed;
    return own ? { x_m: own[0], z_m: own[2] } : this.#crowd.dots.get(this.selectedId ?? "");
  }

  /** @param {Cluster} cluster @param {number} now_ms */
  #draw(cluster, now_ms) {
    const { camera } = this;
    const elapsed_ms = now_ms - this.#drawn_ms;
    this.#drawn_ms = now_ms;
    this.#crowd.advance(elapsed_ms);
    this.#solids.advance(elapsed_ms);
    const selected = this.#selectedPlace();
    if (selected && this.#isFollowing) camera.goal = { ...camera.goal, x_m: selected.x_m, z_m: selected.z_m };
    if (camera.ease(elapsed_ms) || this.#isGroundStale) this.#drawGround(cluster);

    const context = this.#figures;
    context.clearRect(0, 0, camera.width_px, camera.height_px);
    drawGamePlatforms(context, camera, this.#solids, this.#world.decks);
    drawBodies(context, camera, this.#solids, this.#crowd);
    drawCrowd(context, camera, this.#crowd, now_ms, (id) => id === this.pilot?.id || this.#solids.bodies.has(id));
    if (selected) drawViewRadius(context, camera, selected, this.#world.view_radius_m);
    if (selected && this.#path) drawPath(context, camera, this.#path);
    if (selected && "id" in selected) drawSelection(context, camera, selected);
    if (this.pilot) drawPilot(context, camera, this.pilot);
  }

  /** @param {Cluster} cluster */
  #drawGround(cluster) {
    const { camera } = this;
    this.#isGroundStale = false;
    this.#ground.clearRect(0, 0, camera.width_px, camera.height_px);
    this.#terrain.draw(this.#ground, camera);
    if (this.#isNavmeshShown) setText(byId("navmesh-status"), this.#navmesh.draw(this.#ground, camera));
    drawZones(this.#ground, camera, cluster.zones, this.#world.zone_size_m);
    drawPlatforms(this.#ground, camera, cluster.platforms);
    drawLadders(this.#ground, camera, this.#world.ladders);

    const most_m = MAX_SCALE_BAR_PX / camera.px_per_m;
    const decade_m = 10 ** Math.floor(Math.log10(most_m));
    const bar_m = decade_m * ([5, 2].find((step) => step * decade_m <= most_m) ?? 1);
    setText(byId("scale-text"), distance(bar_m));
    byId("scale-bar").style.width = `${bar_m * camera.px_per_m}px`;
  }
}
