/** Returns a function that takes the stream's bytes, however they are cut. @param {(packet: Packet) => void} receive */
export function packetSplitter(receive: (packet: Packet) => void): (/** @type {Uint8Array} */ chunk: Uint8Array) => void;
export function connectWebTransport(access: import("./gateways.js").WebAccess, receive: (packet: Packet) => void, signal: AbortSignal): Promise<import("./gateways.js").Connection>;
import type { Packet } from "./gateways.js";
