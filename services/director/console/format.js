// Numbers as people read them.

/** @param {number} value */
export const count = (value) => value.toLocaleString("en");

/** @param {number} value @param {string} noun */
export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/** @param {number} share */
export const percent = (share) => `${(share * 100).toFixed(share > 0 && share < 0.1 ? 1 : 0)}%`;

/** @param {number} bytes */
export const megabytes = (bytes) => `${count(Math.round(bytes / 1e6))} MB`;

/** @param {number} time_us */
export function duration(time_us) {
  if (time_us < 1e3) return `${Math.round(time_us)} µs`;
  return time_us < 1e6 ? `${(time_us / 1e3).toFixed(1)} ms` : `${(time_us / 1e6).toFixed(2)} s`;
}

/** @param {number} length_m */
export function distance(length_m) {
  if (length_m >= 1000) return `${Number((length_m / 1000).toFixed(1))} km`;
  return length_m >= 1 ? `${Number(length_m.toFixed(2))} m` : `${Number((length_m * 100).toFixed(1))} cm`;
}

/** @param {number[] | null} point_m */
export const position = (point_m) => point_m?.map((axis_m) => axis_m.toFixed(1)).join(", ") ?? "–";

/** @param {number} time_us */
export const timeOfDay = (time_us) => new Date(time_us / 1000).toLocaleTimeString("en-GB");

/** Random ids are long, and their ends tell them apart. @param {number} id */
export const nodeName = (id) => String(id).slice(-4);
