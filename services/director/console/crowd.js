// Every character's place between polls, and the handoffs that polls reveal.

/** @import { Zone } from "./types.js" */
/** @import { Bounds } from "./camera.js" */

/**
 * @typedef {object} Dot
 * @property {string} id
 * @property {number} x_m Where it is drawn.
 * @property {number} z_m
 * @property {number} goalX_m Where the last poll put it.
 * @property {number} goalZ_m
 * @property {number} tailX_m A point that lags behind it, which shows its heading.
 * @property {number} tailZ_m
 * @property {Zone} zone
 * @property {number} seen_ms
 * @property {number} handedOff_ms
 */

/** Outlasts a failover, so that a lost host's characters are seen to wait and then change hands. */
const LINGER_MS = 3000;
const TELEPORT_M = 40;
const TAIL_MS = 700;
const RATE_WINDOW_MS = 2000;
/** A glide lasts longer than a poll's period, so a late poll does not stop everyone. */
const GLIDE_PERIODS = 1.4;

export class Crowd {
  /** @type {Map<string, Dot>} */
  dots = new Map();
  /** How many the last poll listed. */
  present = 0;
  handoffsPerSecond = 0;
  polled_ms = 0;
  #period_ms = 200;
  #glideLeft_ms = 0;

  /** @param {Zone[]} zones @param {number} now_ms */
  update(zones, now_ms) {
    const gap_ms = now_ms - this.polled_ms;
    // After a long gap, a change of zone is no news.
    if (gap_ms > LINGER_MS) this.dots.clear();
    else this.#period_ms += (gap_ms - this.#period_ms) * 0.2;
    this.polled_ms = now_ms;
    this.#glideLeft_ms = this.#period_ms * GLIDE_PERIODS;
    this.present = 0;
    for (const zone of zones) for (let index = 0; index < zone.ids.length; index++) this.#place(zone, index);

    let handoffs = 0;
    for (const dot of this.dots.values()) {
      if (dot.handedOff_ms === now_ms) handoffs++;
      if (now_ms - dot.seen_ms > LINGER_MS) this.dots.delete(dot.id);
    }
    const kept = Math.exp(-gap_ms / RATE_WINDOW_MS);
    if (gap_ms > 0) this.handoffsPerSecond = this.handoffsPerSecond * kept + ((handoffs * 1000) / gap_ms) * (1 - kept);
  }

  /** @param {Zone} zone @param {number} index */
  #place(zone, index) {
    const id = zone.ids[index];
    const x_m = zone.feet_cm[3 * index] / 100;
    const z_m = zone.feet_cm[3 * index + 2] / 100;
    const seen_ms = this.polled_ms;
    let dot = this.dots.get(id);
    // Hosts answer at different moments, so two may list a character that is changing hands.
    if (dot?.seen_ms === seen_ms) return;
    this.present++;
    if (!dot || Math.hypot(x_m - dot.x_m, z_m - dot.z_m) > TELEPORT_M) {
      const from = dot?.zone ?? zone;
      dot = {
        id,
        x_m,
        z_m,
        goalX_m: x_m,
        goalZ_m: z_m,
        tailX_m: x_m,
        tailZ_m: z_m,
        zone: from,
        seen_ms,
        handedOff_ms: -Infinity,
      };
      this.dots.set(id, dot);
    }
    if (dot.zone.host !== zone.host || dot.zone.x !== zone.x || dot.zone.z !== zone.z) dot.handedOff_ms = seen_ms;
    dot.goalX_m = x_m;
    dot.goalZ_m = z_m;
    dot.zone = zone;
    dot.seen_ms = seen_ms;
  }

  /** @param {number} elapsed_ms */
  advance(elapsed_ms) {
    const share = elapsed_ms >= this.#glideLeft_ms ? 1 : elapsed_ms / this.#glideLeft_ms;
    const tailShare = 1 - Math.exp(-elapsed_ms / TAIL_MS);
    this.#glideLeft_ms -= elapsed_ms;
    for (const dot of this.dots.values()) {
      dot.x_m += (dot.goalX_m - dot.x_m) * share;
      dot.z_m += (dot.goalZ_m - dot.z_m) * share;
      dot.tailX_m += (dot.x_m - dot.tailX_m) * tailShare;
      dot.tailZ_m += (dot.z_m - dot.tailZ_m) * tailShare;
    }
  }

  /** @param {{x_m: number, z_m: number}} point @param {number} within_m */
  nearest(point, within_m) {
    let [best, best_m] = [/** @type {Dot | null} */ (null), within_m];
    for (const dot of this.dots.values()) {
      const away_m = Math.hypot(dot.x_m - point.x_m, dot.z_m - point.z_m);
      if (away_m < best_m) [best, best_m] = [dot, away_m];
    }
    return best;
  }

  /** @param {number} margin_m @returns {Bounds | null} */
  bounds(margin_m) {
    if (this.dots.size === 0) return null;
    const bounds = { left_m: Infinity, top_m: Infinity, right_m: -Infinity, bottom_m: -Infinity };
    for (const { goalX_m, goalZ_m } of this.dots.values()) {
      bounds.left_m = Math.min(bounds.left_m, goalX_m - margin_m);
      bounds.top_m = Math.min(bounds.top_m, goalZ_m - margin_m);
      bounds.right_m = Math.max(bounds.right_m, goalX_m + margin_m);
      bounds.bottom_m = Math.max(bounds.bottom_m, goalZ_m + margin_m);
    }
    return bounds;
  }
}
