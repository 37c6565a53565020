// An NPC's path: solid up to a ring at its goal, or dashed up to a cross where it stops short.

/** @import { Camera } from "./camera.js" */
/** @import { Path } from "./types.js" */
import { circle, label } from "./draw-markers.js";
import { pathColour } from "./path.js";

const END_RADIUS_PX = 6;

/** @param {CanvasRenderingContext2D} context @param {Camera} camera @param {Path} path */
export function drawPath(context, camera, path) {
  const points = path.points.map((at) => ({ x: camera.screenX(at[0]), y: camera.screenY(at[2]) }));
  const end = points.at(-1);
  if (!end) return;
  const colour = pathColour(path);
  context.save();
  context.lineCap = context.lineJoin = "round";

  context.beginPath();
  for (const { x, y } of points) context.lineTo(x, y);
  context.setLineDash(path.reason ? [6, 7] : []);
  strokeOnDark(context, colour);
  context.setLineDash([]);

  if (path.reason) cross(context, end.x, end.y, END_RADIUS_PX);
  else circle(context, end.x, end.y, END_RADIUS_PX);
  strokeOnDark(context, colour);
  // It goes below, because the character's own label is above when it arrives.
  label(context, path.reason ? "Stops short" : "Goal", end.x, end.y + END_RADIUS_PX + 16, colour);
  context.restore();
}

/** @param {CanvasRenderingContext2D} context @param {number} x @param {number} y @param {number} half_px */
function cross(context, x, y, half_px) {
  context.beginPath();
  for (const dy_px of [-half_px, half_px]) {
    context.moveTo(x - half_px, y - dy_px);
    context.lineTo(x + half_px, y + dy_px);
  }
}

/** The dark rim sets it off from the navmesh. @param {CanvasRenderingContext2D} context @param {string} colour */
function strokeOnDark(context, colour) {
  context.strokeStyle = "#070b11b3";
  context.lineWidth = 5.5;
  context.stroke();
  context.strokeStyle = colour;
  context.lineWidth = 2.5;
  context.stroke();
}
