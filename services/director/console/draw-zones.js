// Zones, tinted by host and load, and the platforms and ladders in them.

/** @import { Camera } from "./camera.js" */
/** @import { Cluster, World, Zone } from "./types.js" */
import { counted, percent } from "./format.js";
import { hostColour } from "./palette.js";

const LABEL_MIN_SIDE_PX = 130;
const GAP_PX = 1.5;

/** @param {CanvasRenderingContext2D} context @param {Camera} camera @param {Zone[]} zones @param {number} size_m */
export function drawZones(context, camera, zones, size_m) {
  const side_px = size_m * camera.px_per_m;
  const labelled = new Set();
  context.lineWidth = 1;
  for (const zone of zones) {
    const [left, top] = [camera.screenX(zone.x * size_m), camera.screenY(zone.z * size_m)];
    if (left > camera.width_px || top > camera.height_px || left + side_px < 0 || top + side_px < 0) continue;
    const inner_px = Math.max(1, side_px - 2 * GAP_PX);
    context.fillStyle = context.strokeStyle = hostColour(zone.host);
    // The root spreads out the light loads that most zones have.
    context.globalAlpha = 0.03 + 0.3 * Math.sqrt(Math.min(1, zone.busy_share));
    context.fillRect(left + GAP_PX, top + GAP_PX, inner_px, inner_px);
    context.globalAlpha = 0.6;
    context.strokeRect(left + GAP_PX, top + GAP_PX, inner_px, inner_px);
    context.globalAlpha = 1;

    // A zone is listed once for each of its actors, and by both hosts while it moves.
    const name = `Zone ${zone.x}, ${zone.z}`;
    const [labelLeft, labelTop] = [Math.max(left, 0), Math.max(top, 0)];
    if (labelled.has(name) || left + side_px - labelLeft < LABEL_MIN_SIDE_PX || top + side_px - labelTop < 50) continue;
    labelled.add(name);
    context.font = "600 11px system-ui, sans-serif";
    context.fillText(name, labelLeft + 10, labelTop + 19);
    context.font = "10px system-ui, sans-serif";
    context.fillStyle = "#b4c2d4";
    const actors = zones.filter((other) => other.x === zone.x && other.z === zone.z);
    const characters = actors.reduce((sum, actor) => sum + actor.characters, 0);
    const busy = percent(actors.reduce((sum, actor) => sum + actor.busy_share, 0));
    const who = side_px > 180 ? counted(characters, "character") : characters;
    context.fillText(`${who} · ${busy} busy`, labelLeft + 10, labelTop + 33);
  }
}

/** @param {CanvasRenderingContext2D} context @param {Camera} camera @param {Cluster["platforms"]} platforms */
export function drawPlatforms(context, camera, platforms) {
  const side_px = Math.max(4, 2 * camera.px_per_m);
  context.fillStyle = "#b4c2d466";
  for (const { feet } of platforms) {
    context.fillRect(camera.screenX(feet[0]) - side_px / 2, camera.screenY(feet[2]) - side_px / 2, side_px, side_px);
  }
}

/** @param {CanvasRenderingContext2D} context @param {Camera} camera @param {World["ladders"]} ladders */
export function drawLadders(context, camera, ladders) {
  context.fillStyle = "#f2d06b";
  for (const { min, max } of ladders) {
    const width_px = Math.max(3, (max[0] - min[0]) * camera.px_per_m);
    const height_px = Math.max(3, (max[2] - min[2]) * camera.px_per_m);
    context.fillRect(camera.screenX(min[0]), camera.screenY(min[2]), width_px, height_px);
  }
}
