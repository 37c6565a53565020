// The bodies and the game's platforms that are in view.

/** @import { Camera } from "./camera.js" */
/** @import { Body, Platform } from "./types.js" */
import * as api from "./api.js";
import { byId, setText } from "./dom.js";
import { poll, sleep } from "./poll.js";

const PERIOD_MS = 200;
/** Most games have neither, and should pay little for the question. */
const IDLE_MS = 800;
/** Eases a platform as far behind its polls as the characters on it are. */
const EASE_MS = 200;
const TELEPORT_M = 40;

/** @typedef {{polled: Platform, x_m: number, z_m: number, yaw_deg: number}} DrawnPlatform */

export class Solids {
  /** @type {Map<string, Body>} */
  bodies = new Map();
  /** @type {Map<number, DrawnPlatform>} */
  platforms = new Map();

  /** @param {Camera} camera */
  watch(camera) {
    poll(PERIOD_MS, async () => {
      const side_m = Math.max(1, Math.max(camera.width_px, camera.height_px) / camera.px_per_m);
      // The poll of the cluster reports an outage.
      const found = await api.solids(camera.x_m - side_m / 2, camera.z_m - side_m / 2, side_m).catch(() => null);
      if (found) {
        this.bodies = new Map(found.bodies.map((body) => [body.id, body]));
        this.platforms = new Map(found.platforms.map((platform) => [platform.id, this.#drawn(platform)]));
        showKey("body", "Body", this.bodies.size, found.has_more_bodies);
        showKey("platform", "Platform", this.platforms.size, found.has_more_platforms);
      }
      if (!found || this.bodies.size + this.platforms.size === 0) await sleep(IDLE_MS);
    });
  }

  /** @param {Platform} polled @returns {DrawnPlatform} */
  #drawn(polled) {
    const [x_m, , z_m] = polled.centre;
    const before = this.platforms.get(polled.id);
    if (before && Math.hypot(x_m - before.x_m, z_m - before.z_m) < TELEPORT_M) return { ...before, polled };
    return { polled, x_m, z_m, yaw_deg: polled.yaw_deg };
  }

  /** @param {number} elapsed_ms */
  advance(elapsed_ms) {
    const share = 1 - Math.exp(-elapsed_ms / EASE_MS);
    for (const drawn of this.platforms.values()) {
      const turn_deg = drawn.polled.yaw_deg - drawn.yaw_deg;
      drawn.x_m += (drawn.polled.centre[0] - drawn.x_m) * share;
      drawn.z_m += (drawn.polled.centre[2] - drawn.z_m) * share;
      drawn.yaw_deg += (turn_deg - 360 * Math.round(turn_deg / 360)) * share;
    }
  }
}

/** @param {string} kind @param {string} name @param {number} drawn @param {boolean} hasMore */
function showKey(kind, name, drawn, hasMore) {
  byId(`${kind}-key`).hidden = drawn === 0;
  setText(byId(`${kind}-status`), hasMore ? `${name}; zoom in to see all` : name);
}
