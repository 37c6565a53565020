// What singles a character out: the selection, and the pilot's three positions.

/** @import { Camera } from "./camera.js" */
/** @import { PilotState } from "./types.js" */
import { distance } from "./format.js";

const TURN = 2 * Math.PI;
const PREDICTED_COLOUR = "#6ee7a8";
const AUTHORITATIVE_COLOUR = "#ff7085";

/** @param {CanvasRenderingContext2D} context @param {number} x @param {number} y @param {number} radius_px */
export function circle(context, x, y, radius_px) {
  context.beginPath();
  context.arc(x, y, radius_px, 0, TURN);
}

/** @param {CanvasRenderingContext2D} context @param {string} text @param {number} x @param {number} y */
export function label(context, text, x, y, colour = "#fff") {
  context.font = "600 11px system-ui, sans-serif";
  const width_px = context.measureText(text).width;
  context.fillStyle = "#070b11d9";
  context.beginPath();
  context.roundRect(x - width_px / 2 - 6, y - 9, width_px + 12, 18, 5);
  context.fill();
  context.fillStyle = colour;
  context.fillText(text, x - width_px / 2, y + 4);
}

/**
 * @param {CanvasRenderingContext2D} context @param {Camera} camera
 * @param {{x_m: number, z_m: number}} at @param {number} radius_m
 */
export function drawViewRadius(context, camera, at, radius_m) {
  const [x, y, radius_px] = [camera.screenX(at.x_m), camera.screenY(at.z_m), radius_m * camera.px_per_m];
  circle(context, x, y, radius_px);
  context.fillStyle = "#ffffff0a";
  context.fill();
  context.strokeStyle = "#ffffffa0";
  context.lineWidth = 1;
  context.setLineDash([5, 5]);
  context.stroke();
  context.setLineDash([]);
  if (radius_px > 50) label(context, `View radius ${distance(radius_m)}`, x, y - radius_px);
}

/** @param {CanvasRenderingContext2D} context @param {Camera} camera @param {{id: string, x_m: number, z_m: number}} dot */
export function drawSelection(context, camera, dot) {
  const [x, y, radius_px] = [camera.screenX(dot.x_m), camera.screenY(dot.z_m), Math.max(8, 0.6 * camera.px_per_m)];
  circle(context, x, y, radius_px);
  context.strokeStyle = "#fff";
  context.lineWidth = 2;
  context.stroke();
  label(context, dot.id, x, y - radius_px - 14);
}

/** @param {CanvasRenderingContext2D} context @param {Camera} camera @param {PilotState} pilot */
export function drawPilot(context, camera, pilot) {
  const [predicted, authoritative, smoothed] = [pilot.predicted, pilot.authoritative, pilot.smoothed].map(
    (at) => at && { x: camera.screenX(at[0]), y: camera.screenY(at[2]) },
  );
  if (!predicted || !authoritative || !smoothed) return;
  const radius_px = Math.max(4.5, 0.4 * camera.px_per_m);
  const half_px = radius_px + 7;

  context.strokeStyle = "#ffffff80";
  context.lineWidth = 1;
  context.beginPath();
  context.moveTo(authoritative.x, authoritative.y);
  context.lineTo(predicted.x, predicted.y);
  context.stroke();

  context.lineWidth = 2;
  context.strokeStyle = AUTHORITATIVE_COLOUR;
  context.strokeRect(authoritative.x - half_px, authoritative.y - half_px, 2 * half_px, 2 * half_px);
  context.strokeStyle = PREDICTED_COLOUR;
  circle(context, predicted.x, predicted.y, radius_px + 3.5);
  context.stroke();
  context.fillStyle = "#fff";
  circle(context, smoothed.x, smoothed.y, radius_px);
  context.fill();

  // The labels face away from each other, so they never overlap.
  const offset_px = (half_px + 14) * (authoritative.y < smoothed.y - 2 ? -1 : 1);
  label(context, "You", smoothed.x, smoothed.y - offset_px);
  label(context, "Server", authoritative.x, authoritative.y + offset_px, AUTHORITATIVE_COLOUR);
}
