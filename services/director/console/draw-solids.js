// Bodies and the game's platforms, as seen from above.

/** @import { Camera } from "./camera.js" */
/** @import { Crowd } from "./crowd.js" */
/** @import { DrawnPlatform, Solids } from "./solids.js" */
/** @import { Platform, World } from "./types.js" */
import { circle, label } from "./draw-markers.js";
import { hostColour, UNOWNED_COLOUR } from "./palette.js";

/** A smaller body is drawn as a square of this size, which no character's dot looks like. */
const MIN_BODY_PX = 7;
const MIN_PLATFORM_PX = 6;
/** A smaller platform is labelled only while it is steered. */
const LABELLED_FROM_PX = 40;
const PLATFORM_COLOUR = "#d9b38c";

/** @param {CanvasRenderingContext2D} context @param {Camera} camera @param {Solids} solids @param {Crowd} crowd */
export function drawBodies(context, camera, solids, crowd) {
  context.lineWidth = 1.5;
  context.strokeStyle = "#fff";
  for (const body of solids.bodies.values()) {
    const dot = crowd.dots.get(body.id);
    if (!dot) continue;
    const [x, y] = [camera.screenX(dot.x_m), camera.screenY(dot.z_m)];
    const edges_px = (body.edges_cm ?? []).map((edge) => edge.map((axis_cm) => (axis_cm / 100) * camera.px_per_m));
    const radius_px = (body.radius_m ?? 0) * camera.px_per_m;
    context.beginPath();
    if (2 * radius_px >= MIN_BODY_PX) circle(context, x, y, radius_px);
    else if (edges_px.some((edge) => Math.hypot(...edge) >= MIN_BODY_PX)) traceBox(context, x, y, edges_px);
    else context.rect(x - MIN_BODY_PX / 2, y - MIN_BODY_PX / 2, MIN_BODY_PX, MIN_BODY_PX);
    context.fillStyle = dot.seen_ms === crowd.polled_ms ? hostColour(dot.zone.host) : UNOWNED_COLOUR;
    context.globalAlpha = 0.4;
    context.fill();
    context.globalAlpha = 1;
    context.stroke();
  }
}

/**
 * The shadow of a box goes along each of its three edges in the order of their angles, and then back along each.
 * @param {CanvasRenderingContext2D} context @param {number} x @param {number} y @param {number[][]} edges_px
 */
function traceBox(context, x, y, edges_px) {
  const rightward = edges_px.map(([dx, dy]) => (dx < 0 ? [-dx, -dy] : [dx, dy]));
  rightward.sort((a, b) => Math.atan2(a[1], a[0]) - Math.atan2(b[1], b[0]));
  let cornerX = x - rightward.reduce((sum, [dx]) => sum + dx, 0) / 2;
  let cornerY = y - rightward.reduce((sum, [, dy]) => sum + dy, 0) / 2;
  for (const sign of [1, -1]) {
    for (const [dx, dy] of rightward) {
      cornerX += sign * dx;
      cornerY += sign * dy;
      context.lineTo(cornerX, cornerY);
    }
  }
  context.closePath();
}

/** @param {CanvasRenderingContext2D} context @param {Camera} camera @param {Solids} solids @param {World["decks"]} decks */
export function drawGamePlatforms(context, camera, solids, decks) {
  for (const drawn of solids.platforms.values()) {
    const { size, deck, helm } = drawn.polled;
    const length_m = Math.max(size[0], size[2]);
    const px_per_m = Math.max(camera.px_per_m, MIN_PLATFORM_PX / length_m);
    const outline = decks.find(({ name }) => name === deck)?.outline ?? boxOutline(size);
    const place = placing(camera, drawn, px_per_m);
    const corners = outline.map(place);
    context.lineWidth = 1.5;
    context.strokeStyle = PLATFORM_COLOUR;
    context.fillStyle = `${PLATFORM_COLOUR}55`;
    context.beginPath();
    for (const [x, y] of corners) context.lineTo(x, y);
    context.closePath();
    context.fill();
    if (helm) {
      // The heading.
      context.moveTo(...place([0, 0]));
      context.lineTo(...place([0, size[2] / 2 + 10 / px_per_m]));
    }
    context.stroke();
    if (!helm && length_m * px_per_m < LABELLED_FROM_PX) continue;
    const bottom_px = Math.max(...corners.map(([, y]) => y));
    label(context, describe(drawn.polled), camera.screenX(drawn.x_m), bottom_px + 22, PLATFORM_COLOUR);
  }
}

/** @param {Platform["size"]} size */
function boxOutline([width_m, , length_m]) {
  const [x_m, z_m] = [width_m / 2, length_m / 2];
  return [
    [-x_m, -z_m],
    [x_m, -z_m],
    [x_m, z_m],
    [-x_m, z_m],
  ];
}

/**
 * @param {Camera} camera @param {DrawnPlatform} drawn @param {number} px_per_m
 * @returns {(local_m: number[]) => [number, number]} Takes the platform's own x and z to the screen.
 */
function placing(camera, { x_m, z_m, yaw_deg }, px_per_m) {
  const sin = Math.sin((yaw_deg * Math.PI) / 180) * px_per_m;
  const cos = Math.cos((yaw_deg * Math.PI) / 180) * px_per_m;
  return ([x, z]) => [camera.screenX(x_m) + x * cos + z * sin, camera.screenY(z_m) + z * cos - x * sin];
}

/** @param {Platform} platform */
function describe({ id, deck, helm }) {
  const parts = [`Platform ${id}`, deck, helm && `${helm.speed_m_s} m/s, ${helm.turn_deg_s}°/s`];
  return parts.filter(Boolean).join(" · ");
}
