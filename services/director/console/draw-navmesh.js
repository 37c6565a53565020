// A square of the navmesh, as a tint with the edges of its polygons.

/** @import { Camera } from "./camera.js" */
/** @import { Square } from "./terrain.js" */
/** @import { Polygon } from "./types.js" */

/** @typedef {{plain: Path2D, costly: Path2D}} Outlines In metres from the square's least corner. */

const PLAIN_COLOUR = "#3fd6b4";
const COSTLY_COLOUR = "#ffb454";
const FILL_ALPHA = 0.16;
const EDGE_ALPHA = 0.3;
/** Edges fade below this zoom, where they would hide the level. */
const FULL_EDGE_PX_PER_M = 8;

/** @param {Polygon[]} polygons @param {Square} square @returns {Outlines} */
export function outline(polygons, { x_m, z_m }) {
  const outlines = { plain: new Path2D(), costly: new Path2D() };
  for (const { corners_cm, cost } of polygons) {
    const shape = cost > 1 ? outlines.costly : outlines.plain;
    const [firstX_m, firstZ_m] = [corners_cm[0] / 100 - x_m, corners_cm[2] / 100 - z_m];
    shape.moveTo(firstX_m, firstZ_m);
    for (let index = 3; index < corners_cm.length; index += 3) {
      shape.lineTo(corners_cm[index] / 100 - x_m, corners_cm[index + 2] / 100 - z_m);
    }
    // Chromium's `closePath` is slow on a path of thousands of polygons.
    shape.lineTo(firstX_m, firstZ_m);
  }
  return outlines;
}

/**
 * @param {CanvasRenderingContext2D} context @param {Camera} camera
 * @param {Square} square @param {Outlines} outlines
 */
export function drawOutlines(context, camera, { x_m, z_m, side_m }, { plain, costly }) {
  // Neighbours repeat polygons, so each square paints only itself. Whole pixels leave no seams.
  /** @param {number} at_px */
  const whole = (at_px) => Math.round(at_px * devicePixelRatio) / devicePixelRatio;
  const [left, right] = [x_m, x_m + side_m].map((at_m) => whole(camera.screenX(at_m)));
  const [top, bottom] = [z_m, z_m + side_m].map((at_m) => whole(camera.screenY(at_m)));
  context.save();
  context.beginPath();
  context.rect(left, top, right - left, bottom - top);
  context.clip();
  context.translate(camera.screenX(x_m), camera.screenY(z_m));
  context.scale(camera.px_per_m, camera.px_per_m);
  context.lineWidth = 1 / (camera.px_per_m * devicePixelRatio);
  const edgeAlpha = EDGE_ALPHA * Math.min(1, camera.px_per_m / FULL_EDGE_PX_PER_M);
  paint(context, plain, PLAIN_COLOUR, edgeAlpha);
  paint(context, costly, COSTLY_COLOUR, edgeAlpha);
  context.restore();
}

/** @param {CanvasRenderingContext2D} context @param {Path2D} shape @param {string} colour @param {number} edgeAlpha */
function paint(context, shape, colour, edgeAlpha) {
  context.fillStyle = context.strokeStyle = colour;
  context.globalAlpha = FILL_ALPHA;
  context.fill(shape);
  context.globalAlpha = edgeAlpha;
  context.stroke(shape);
}
