// Reads a session's events, and holds them until the game takes them.

/** @import { Reader } from "./module.js" */
import { statusName } from "./module.js";
import { bytes, f64, text, u32, u64 } from "./values.js";

/**
 * Something that has happened. throng.h explains each. Later releases may add types.
 * @typedef {{type: "joined" | "jumped" | "leftLedge" | "landed" | "stuck" | "handedOff" | "resumed"}
 *   | {type: "disconnected", code: string, message: string}
 *   | {type: "corrected", reason: string, distanceM: number}
 *   | {type: "appeared" | "disappeared" | "attributesChanged" | "animationChanged", character: bigint}
 *   | {type: "message", bytes: Uint8Array}
 *   | {type: "objectChanged", object: number}
 *   | {type: "enteredWorld", world: number}
 *   | {type: "needsLevel", world: number, levelHash: bigint}
 *   | {type: "levelChanged", levelHash: bigint}
 *   | {type: "turned", yawRad: number}} SessionEvent
 */

/** By `ThrongEventKind`. */
const TYPES = /** @type {const} */ ([
  "none",
  "joined",
  "disconnected",
  "corrected",
  "jumped",
  "leftLedge",
  "landed",
  "stuck",
  "handedOff",
  "resumed",
  "appeared",
  "disappeared",
  "attributesChanged",
  "message",
  "objectChanged",
  "enteredWorld",
  "needsLevel",
  "turned",
  "animationChanged",
  "levelChanged",
  "needsNewPort",
]);

/** A game that takes no events, as in a hidden tab, loses the oldest past this many. These types go last. */
const MAX_EVENTS = 20_480;
const KEPT_LONGEST = new Set(["joined", "disconnected", "message", "enteredWorld", "levelChanged", "turned"]);

/** @type {Reader<SessionEvent | {type: "needsNewPort"} | null>} */
export function readEvent(view, at) {
  const type = TYPES[u32(view, at)];
  const id = u64(view, at + 8);
  const levelHash = u64(view, at + 16);
  switch (type) {
    case "none":
      return null;
    case "disconnected":
      return { type, code: statusName(u32(view, at + 4)), message: text(view, at + 32) };
    case "corrected":
      return { type, reason: text(view, at + 32), distanceM: f64(view, at + 24) };
    case "appeared":
    case "disappeared":
    case "attributesChanged":
    case "animationChanged":
      return { type, character: id };
    case "message":
      return { type, bytes: bytes(view, at + 32) };
    case "objectChanged":
      return { type, object: Number(id) };
    case "enteredWorld":
      return { type, world: Number(id) };
    case "needsLevel":
      return { type, world: Number(id), levelHash };
    case "levelChanged":
      return { type, levelHash };
    case "turned":
      return { type, yawRad: 0 };
    default:
      return { type };
  }
}

export class EventQueue {
  /** @type {SessionEvent[]} */
  #events = [];

  /** @param {SessionEvent} event */
  push(event) {
    if (this.#events.length === MAX_EVENTS) {
      const oldest = this.#events.findIndex(({ type }) => !KEPT_LONGEST.has(type));
      this.#events.splice(Math.max(oldest, 0), 1);
    }
    this.#events.push(event);
  }

  take() {
    return this.#events.splice(0);
  }
}
