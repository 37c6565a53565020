// Which part of the level the map shows. +X is right and +Z is down.

/** @typedef {{left_m: number, top_m: number, right_m: number, bottom_m: number}} Bounds */

const MIN_PX_PER_M = 0.005;
const MAX_PX_PER_M = 80;
const EASE_MS = 110;

/** @param {number} px_per_m */
const limited = (px_per_m) => Math.min(MAX_PX_PER_M, Math.max(MIN_PX_PER_M, px_per_m));

export class Camera {
  x_m = 0;
  z_m = 0;
  px_per_m = 1;
  width_px = 1;
  height_px = 1;
  /** Where it is easing to. */
  goal = { x_m: 0, z_m: 0, px_per_m: 1 };

  /** @param {number} x_m */
  screenX(x_m) {
    return (x_m - this.x_m) * this.px_per_m + this.width_px / 2;
  }

  /** @param {number} z_m */
  screenY(z_m) {
    return (z_m - this.z_m) * this.px_per_m + this.height_px / 2;
  }

  /** @param {number} x_px @param {number} y_px */
  pointAt(x_px, y_px) {
    return {
      x_m: this.x_m + (x_px - this.width_px / 2) / this.px_per_m,
      z_m: this.z_m + (y_px - this.height_px / 2) / this.px_per_m,
    };
  }

  /** @returns {Bounds} */
  bounds() {
    const [least, most] = [this.pointAt(0, 0), this.pointAt(this.width_px, this.height_px)];
    return { left_m: least.x_m, top_m: least.z_m, right_m: most.x_m, bottom_m: most.z_m };
  }

  /** @param {Bounds} bounds */
  fit({ left_m, top_m, right_m, bottom_m }) {
    const px_per_m = 0.92 * Math.min(this.width_px / (right_m - left_m), this.height_px / (bottom_m - top_m));
    this.goal = { x_m: (left_m + right_m) / 2, z_m: (top_m + bottom_m) / 2, px_per_m: limited(px_per_m) };
  }

  /** @param {number} dx_px @param {number} dy_px */
  drag(dx_px, dy_px) {
    this.x_m -= dx_px / this.px_per_m;
    this.z_m -= dy_px / this.px_per_m;
    this.goal = { x_m: this.x_m, z_m: this.z_m, px_per_m: this.px_per_m };
  }

  /** Keeps the given point of the screen still. @param {number} factor */
  zoom(factor, x_px = this.width_px / 2, y_px = this.height_px / 2) {
    const anchor = this.pointAt(x_px, y_px);
    const px_per_m = limited(this.goal.px_per_m * factor);
    this.goal = {
      x_m: anchor.x_m - (x_px - this.width_px / 2) / px_per_m,
      z_m: anchor.z_m - (y_px - this.height_px / 2) / px_per_m,
      px_per_m,
    };
  }

  /** @param {number} elapsed_ms Infinity arrives at once. @returns {boolean} Whether it moved. */
  ease(elapsed_ms) {
    const { goal } = this;
    const away_px = Math.hypot(goal.x_m - this.x_m, goal.z_m - this.z_m) * this.px_per_m;
    if (away_px < 0.05 && Math.abs(goal.px_per_m / this.px_per_m - 1) < 1e-4) return false;
    const share = 1 - Math.exp(-elapsed_ms / EASE_MS);
    this.x_m += (goal.x_m - this.x_m) * share;
    this.z_m += (goal.z_m - this.z_m) * share;
    // Easing metres per pixel, as with the centre, is what keeps a zoom's anchor still.
    this.px_per_m = 1 / ((1 - share) / this.px_per_m + share / goal.px_per_m);
    return true;
  }
}
