// An NPC's path, in words and colours.

/** @import { Path } from "./types.js" */
import { distance } from "./format.js";

/** @type {Record<string, string | undefined>} */
const REASONS = {
  start_off_mesh: "it starts off the navmesh",
  off_mesh: "nobody can stand at the goal",
  forbidden: "the goal is in a forbidden area",
  too_narrow: "the way is too narrow or low",
  closed_door: "a door is closed",
  too_far: "the goal is too far to search",
  unreachable: "no way leads to the goal",
};

/** @param {Path} path */
export const pathColour = ({ reason }) => (reason ? "#ff7085" : "#6ee7a8");

/** @param {Path} path */
export function describePath({ points, reason }) {
  const legs_m = points.slice(1).map((to, leg) => Math.hypot(...to.map((at_m, axis) => at_m - points[leg][axis])));
  const length = distance(legs_m.reduce((sum_m, leg_m) => sum_m + leg_m, 0));
  return reason ? `${length}, stops short: ${REASONS[reason] ?? reason}` : `${length}, to the goal`;
}
