// Characters and their handoffs. This runs for every character in every frame.

/** @import { Camera } from "./camera.js" */
/** @import { Crowd, Dot } from "./crowd.js" */
import { hostColour, UNOWNED_COLOUR } from "./palette.js";

const TURN = 2 * Math.PI;
const BODY_RADIUS_M = 0.4;
const MARGIN_PX = 30;
const RIPPLE_MS = 900;
/** With more in view than this, tails and round dots cost much and show little. */
const MAX_DETAILED = 2000;
const MAX_RIPPLES = 600;

/**
 * @param {CanvasRenderingContext2D} context @param {Camera} camera @param {Crowd} crowd @param {number} now_ms
 * @param {(id: string) => boolean} isDrawnOtherwise
 */
export function drawCrowd(context, camera, crowd, now_ms, isDrawnOtherwise) {
  /** @type {Map<string, Dot[]>} */
  const byColour = new Map();
  const handedOff = [];
  let inView = 0;
  for (const dot of crowd.dots.values()) {
    const x = camera.screenX(dot.x_m);
    const y = camera.screenY(dot.z_m);
    if (x < -MARGIN_PX || y < -MARGIN_PX || x > camera.width_px + MARGIN_PX || y > camera.height_px + MARGIN_PX)
      continue;
    if (isDrawnOtherwise(dot.id)) continue;
    const colour = dot.seen_ms === crowd.polled_ms ? hostColour(dot.zone.host) : UNOWNED_COLOUR;
    if (!byColour.get(colour)?.push(dot)) byColour.set(colour, [dot]);
    if (now_ms - dot.handedOff_ms < RIPPLE_MS && handedOff.length < MAX_RIPPLES) handedOff.push(dot);
    inView++;
  }

  const radius_px = Math.max(BODY_RADIUS_M * camera.px_per_m, Math.min(4, 1.3 + Math.sqrt(camera.px_per_m)));
  for (const [colour, dots] of byColour) {
    context.fillStyle = context.strokeStyle = colour;
    if (inView > MAX_DETAILED) drawSpecks(context, camera, dots, radius_px);
    else drawComets(context, camera, dots, radius_px);
  }

  context.strokeStyle = "#fff";
  context.lineWidth = 1.5;
  for (const dot of handedOff) {
    const age = Math.max(0, now_ms - dot.handedOff_ms) / RIPPLE_MS;
    context.globalAlpha = 0.9 * (1 - age);
    context.beginPath();
    context.arc(camera.screenX(dot.x_m), camera.screenY(dot.z_m), radius_px + 2 + 12 * Math.sqrt(age), 0, TURN);
    context.stroke();
  }
  context.globalAlpha = 1;
}

/** @param {CanvasRenderingContext2D} context @param {Camera} camera @param {Dot[]} dots @param {number} radius_px */
function drawSpecks(context, camera, dots, radius_px) {
  const side_px = 1.5 * radius_px;
  for (const dot of dots) {
    context.fillRect(camera.screenX(dot.x_m) - side_px / 2, camera.screenY(dot.z_m) - side_px / 2, side_px, side_px);
  }
}

/** @param {CanvasRenderingContext2D} context @param {Camera} camera @param {Dot[]} dots @param {number} radius_px */
function drawComets(context, camera, dots, radius_px) {
  // A path for each is faster than one for all, because simple shapes need no tessellation.
  for (const dot of dots) {
    const x = camera.screenX(dot.x_m);
    const y = camera.screenY(dot.z_m);
    const [backX_m, backZ_m] = [dot.tailX_m - dot.x_m, dot.tailZ_m - dot.z_m];
    const behind_m = Math.hypot(backX_m, backZ_m);
    if (behind_m > 0.1) {
      // Measured in radii, a tail reads the same at any zoom.
      const length_px = radius_px * Math.min(5, 1 + behind_m);
      const [backX, backY] = [backX_m / behind_m, backZ_m / behind_m];
      context.globalAlpha = 0.35;
      context.beginPath();
      context.moveTo(x - backY * radius_px, y + backX * radius_px);
      context.lineTo(x + backX * length_px, y + backY * length_px);
      context.lineTo(x + backY * radius_px, y - backX * radius_px);
      context.fill();
      context.globalAlpha = 1;
    }
    context.beginPath();
    context.arc(x, y, radius_px, 0, TURN);
    context.fill();
  }
}
