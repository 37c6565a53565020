// One login: it joins the client in the module to the page's clock and connections.

/** @import { SessionEvent } from "./events.js" */
/** @import { Packet, Transport, WebAccess } from "./gateways.js" */
/** @import { Module, Reader } from "./module.js" */
/** @import { AnimationState, Body, Input, LevelProgress, Platform, Pose, Stats, Vec3, WorldObject } from "./values.js" */
import { EventQueue, readEvent } from "./events.js";
import { Gateways } from "./gateways.js";
import { Handle } from "./handle.js";
import { Instances } from "./instances.js";
import { Level } from "./level.js";
import { bytesOf, invalid, loadedModule, ThrongError } from "./module.js";
import { SimulatedLink } from "./simulated-link.js";
import * as values from "./values.js";

/**
 * @typedef {object} Options
 * @property {"exponential" | "linear" | "buffered" | "off"} [smoothing] How other characters are drawn.
 * @property {Transport[]} [transports] Those that may be used. By default both, with WebTransport first.
 */

const SMOOTHINGS = ["exponential", "linear", "buffered", "off"];
/** @type {Transport[]} */
const TRANSPORTS = ["webtransport", "websocket"];
/** The session runs a frame by itself once there has been none for this long. */
const MAX_FRAME_MS = 35;
/** Those frames repeat the game's last input for this long, and then stand still. */
const HOLD_INPUT_MS = 500;
/** `ThrongAddress`, without its padding. */
const ADDRESS_BYTES = 19;
const HASH_BYTES = 32;
/** Statuses from this one up say why a session has ended. */
const FIRST_ENDING = 20;

const nowUs = () => BigInt(Math.round(performance.now() * 1000));

/** @type {Reader<{packet: Packet, to: Packet}>} */
const readDatagram = (view, at) => ({
  packet: values.bytes(view, at),
  to: new Uint8Array(view.buffer, at + 8, ADDRESS_BYTES).slice(),
});

/** @type {Reader<WebAccess>} */
function readWebAccess(view, at) {
  const hashes = values.bytes(view, at + 16);
  const hash = (/** @type {number} */ index) => hashes.slice(index * HASH_BYTES, (index + 1) * HASH_BYTES);
  return {
    webTransportUrl: values.text(view, at),
    webSocketUrl: values.text(view, at + 8),
    certificateHashes: Array.from({ length: hashes.length / HASH_BYTES }, (_, index) => hash(index)),
  };
}

/** @param {ArrayBufferView | ArrayBuffer | string} ticket */
function ticketBytes(ticket) {
  if (typeof ticket !== "string") return bytesOf("the ticket", ticket);
  try {
    return Uint8Array.from(atob(ticket), (letter) => letter.charCodeAt(0));
  } catch {
    throw new ThrongError("bad_ticket", "the ticket is not base64");
  }
}

/** A Worker that cannot load would otherwise show only once the tab is hidden. @param {Worker} ticker */
function firstTick(ticker) {
  return new Promise((resolve, reject) => {
    ticker.onmessage = resolve;
    ticker.onerror = () => reject(new Error("cannot start ticker.js: serve it from the page's own origin"));
    ticker.postMessage(null);
  });
}

/** One login. It goes on by itself while the game runs no frames, as in a hidden tab, and logs out with its page. */
export class Session {
  #module;
  #handle;
  #gateways;
  #ticker;
  #link = new SimulatedLink();
  #events = new EventQueue();
  #onPageHide = () => this.disconnect();
  /** @type {Input} */
  #input = {};
  /** Holds the last instances, and grows to the most. */
  #instanceBuffer = new ArrayBuffer(0);
  #inputAtMs = 0;
  #frameAtMs = 0;
  /** @type {{code: string, message: string} | null} */
  #disconnectReason = null;

  /**
   * Use `Session.join`.
   * @param {Module} module
   * @param {Worker} ticker
   * @param {Uint8Array} ticket
   * @param {Options} options
   */
  constructor(module, ticker, ticket, { smoothing = "exponential", transports = TRANSPORTS }) {
    if (!SMOOTHINGS.includes(smoothing)) {
      throw invalid(`smoothing must be one of ${SMOOTHINGS.join(", ")}`);
    }
    if (!Array.isArray(transports) || !transports.length || !transports.every((name) => TRANSPORTS.includes(name))) {
      throw invalid(`transports must list ${TRANSPORTS.join(" or ")}, or both`);
    }
    const noCache = 0;
    const client = module.get(
      values.u32,
      "client_join_socketless",
      ticket,
      SMOOTHINGS.indexOf(smoothing),
      noCache,
      nowUs(),
    );
    this.#module = module;
    this.#handle = new Handle(module, client, "client_free");
    this.#gateways = new Gateways(
      transports,
      (address) => module.get(readWebAccess, "client_web_access", this.#client, this.#writeAddress(address)),
      (address, packet) => this.#link.carry(() => this.#receive(address, packet)),
    );
    this.#ticker = ticker;
    this.#ticker.onmessage = () => this.#tick();
    this.#ticker.postMessage(null);
    addEventListener("pagehide", this.#onPageHide);
    this.#runFrame({});
  }

  /**
   * Starts to connect, and fetches the level. A `joined` or a `disconnected` event says how that ends.
   * @param {ArrayBufferView | ArrayBuffer | string} ticket From the game's backend, as bytes or in base64.
   * @param {Options} [options]
   */
  static async join(ticket, options = {}) {
    const ticker = new Worker(new URL("./ticker.js", import.meta.url), { type: "module" });
    try {
      const [module] = await Promise.all([loadedModule(), firstTick(ticker)]);
      return new Session(module, ticker, ticketBytes(ticket), options);
    } catch (error) {
      ticker.terminate();
      throw error;
    }
  }

  /** Call it once a frame. It is false once the session has ended. @param {Input} [input] */
  update(input = {}) {
    if (this.#disconnectReason) return false;
    this.#runFrame(input);
    this.#input = { ...input, direction: { ...input.direction } };
    this.#inputAtMs = performance.now();
    return !this.#disconnectReason;
  }

  /** Takes what has happened since the last call, oldest first. @returns {SessionEvent[]} */
  events() {
    return this.#events.take();
  }

  /** Why the session has ended, if it has. */
  get disconnectReason() {
    return this.#disconnectReason;
  }

  /** What brought the last packet. @returns {Transport | null} */
  get transport() {
    return this.#gateways.transport;
  }

  /** The player's own character, as predicted. It is null until that has joined. @returns {Pose | null} */
  ownPose() {
    return this.#module.find(values.POSE.read, "client_own_pose", this.#client);
  }

  /** For debugging: where its feet were after the last move that the server has answered. @returns {Vec3 | null} */
  confirmedFeet() {
    return this.#module.find(values.vec3, "client_confirmed_feet", this.#client);
  }

  /** Every other character and every rigid body in sight, the near ones first. @returns {Pose[]} */
  proxies() {
    return this.#module.list(values.POSE, "client_proxies", this.#client);
  }

  /**
   * The same in one buffer, with all that instanced drawing needs and no object for each.
   * @param {Vec3} [origin] Positions are relative to this, such as the camera, so that they stay exact as floats.
   */
  instances(origin = { x: 0, y: 0, z: 0 }) {
    const originAt = values.writeVec3(this.#module, origin);
    const { at, count } = this.#module.fill(Instances.STRIDE_BYTES, "client_instances", this.#client, originAt);
    const bytes = new Uint8Array(this.#module.view.buffer, at, count * Instances.STRIDE_BYTES);
    if (bytes.length > this.#instanceBuffer.byteLength) this.#instanceBuffer = new ArrayBuffer(2 * bytes.length);
    const instances = new Instances(this.#instanceBuffer, count);
    instances.bytes.set(bytes);
    return instances;
  }

  /** Asks to see no more than this many characters, the nearest first. Less than 16 counts as 16. @param {number} count */
  setMaxVisible(count) {
    if (!(count >= 0)) throw invalid("the most characters to see must be a number from 0 up");
    this.#module.call("client_set_max_visible", this.#client, Math.min(count, 2 ** 31 - 1));
  }

  /**
   * Where a character looks and what it plays. Null if it is out of sight.
   * @param {bigint} character
   * @returns {AnimationState | null}
   */
  animationState(character) {
    return this.#module.find(values.animationState, "client_animation_state", this.#client, BigInt(character));
  }

  /**
   * How to draw a proxy that is a rigid body. Null for a character.
   * @param {bigint} character
   * @returns {Body | null}
   */
  body(character) {
    return this.#module.find(values.body, "client_body", this.#client, BigInt(character));
  }

  /** Whom a character is a passenger of, if anyone. @param {bigint} character */
  carrier(character) {
    return this.#module.find(values.u64, "client_carrier", this.#client, BigInt(character)) || null;
  }

  /**
   * Another character's attribute, such as "name", or "". Players may have written it, so show it as text.
   * @param {bigint} character
   * @param {string} name
   */
  attribute(character, name) {
    return this.#module.get(values.text, "client_attribute", this.#client, BigInt(character), name);
  }

  /** The flags of the abilities that the character may use now. */
  grantedAbilities() {
    return this.#module.get(values.u8, "client_granted_abilities", this.#client);
  }

  /** Where the level's platforms are now, by number. @returns {Platform[]} */
  platforms() {
    return this.#module.list(values.PLATFORM, "client_platforms", this.#client);
  }

  /** The doors and platforms that the game's backend has set around the player, by id. @returns {WorldObject[]} */
  objects() {
    return this.#module.list(values.OBJECT, "client_objects", this.#client);
  }

  /** The deck to draw in place of an object's box, if it has one. @param {number} object */
  objectDeck(object) {
    return this.#module.find(values.u16, "client_object_deck", this.#client, object);
  }

  /** The level that the character is in. Get it on each `levelChanged` event. It is null until the first. */
  level() {
    const pointer = this.#module.find(values.u32, "client_level", this.#client);
    return pointer ? new Level(this.#module, pointer) : null;
  }

  /** Null unless a level or a patch is being fetched. @returns {LevelProgress | null} */
  levelProgress() {
    return this.#module.find(values.levelProgress, "client_level_progress", this.#client);
  }

  /** Gives it a level that it would otherwise fetch. @param {Level} level */
  addLevel(level) {
    this.#module.call("client_add_level", this.#client, level.pointer);
  }

  /**
   * Sends the game's backend up to 1,000 bytes, with the time that is being drawn. Text goes as UTF-8.
   * @param {ArrayBufferView | ArrayBuffer | string} payload
   */
  act(payload) {
    const bytes = typeof payload === "string" ? new TextEncoder().encode(payload) : bytesOf("the payload", payload);
    this.#module.call("client_act", this.#client, bytes);
  }

  /** @returns {Stats} */
  stats() {
    return this.#module.get(values.stats, "client_stats", this.#client);
  }

  /**
   * For testing: adds to the round trip, and loses a share of the packets each way.
   * @param {{roundTripMs?: number, loss?: number}} link
   */
  simulateLink({ roundTripMs = 0, loss = 0 }) {
    if (!(roundTripMs >= 0 && roundTripMs <= 10_000 && loss >= 0 && loss <= 1)) {
      throw invalid("roundTripMs must be from 0 to 10000, and loss from 0 to 1");
    }
    Object.assign(this.#link, { roundTripMs, loss });
  }

  /** Logs out. The character is saved where it is. */
  disconnect() {
    if (this.#disconnectReason) return;
    this.#module.call("client_disconnect", this.#client);
    // There may be no later moment to send in.
    this.#link = new SimulatedLink();
    this.#takeOutput();
  }

  /** Logs out, and frees its memory now, and not when it is collected. */
  free() {
    this.disconnect();
    this.#handle.free();
  }

  get #client() {
    return this.#handle.pointer;
  }

  /** @param {Packet} address */
  #writeAddress(address) {
    new Uint8Array(this.#module.view.buffer).set(address, this.#module.input);
    return this.#module.input;
  }

  /** @param {Packet} from @param {Packet} packet */
  #receive(from, packet) {
    if (this.#disconnectReason) return;
    this.#module.call("client_receive", this.#client, nowUs(), this.#writeAddress(from), packet);
    this.#takeOutput();
  }

  #tick() {
    this.#ticker.postMessage(null);
    const nowMs = performance.now();
    if (this.#disconnectReason || nowMs < this.#frameAtMs + MAX_FRAME_MS) return;
    const { yawRad, pitchRad, crouch } = this.#input;
    this.#runFrame(nowMs < this.#inputAtMs + HOLD_INPUT_MS ? this.#input : { yawRad, pitchRad, crouch });
  }

  /** @param {Input} input */
  #runFrame(input) {
    this.#link.deliverDue();
    const status = this.#module.status(
      "client_update_at",
      this.#client,
      nowUs(),
      values.writeInput(this.#module, input),
    );
    if (status < FIRST_ENDING) this.#module.check(status);
    this.#frameAtMs = performance.now();
    this.#takeOutput();
  }

  #takeOutput() {
    for (;;) {
      const { packet, to } = this.#module.get(readDatagram, "client_poll_datagram", this.#client);
      if (!packet.length) break;
      const link = this.#link;
      link.carry(() => link === this.#link && this.#gateways.send(to, packet));
    }
    for (;;) {
      const event = this.#module.get(readEvent, "client_poll_event", this.#client);
      if (!event) break;
      if (event.type === "needsNewPort") this.#gateways.reset();
      else this.#report(event);
    }
  }

  /** @param {SessionEvent} event */
  #report(event) {
    if (event.type === "turned") event.yawRad = this.#module.get(values.f64, "client_given_yaw", this.#client);
    if (event.type === "disconnected") {
      if (event.code === "no_answer" && this.#gateways.failure) event.message = this.#gateways.failure;
      this.#disconnectReason = { code: event.code, message: event.message };
      this.#ticker.terminate();
      this.#gateways.close();
      // What is still being delayed must not open a connection again.
      this.#link = new SimulatedLink();
      removeEventListener("pagehide", this.#onPageHide);
    }
    this.#events.push(event);
  }
}
