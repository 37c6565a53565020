// Stands in for a UDP socket: it keeps a connection to each gateway that the client sends to.

import { connectWebSocket } from "./websocket.js";
import { connectWebTransport } from "./webtransport.js";

/** @typedef {"webtransport" | "websocket"} Transport */
/** @typedef {Uint8Array<ArrayBuffer>} Packet */
/** @typedef {{webTransportUrl: string, webSocketUrl: string, certificateHashes: Packet[]}} WebAccess */
/** @typedef {{transport: Transport, send: (packet: Packet) => void, closed: Promise<unknown>}} Connection */
/** @typedef {(access: WebAccess, receive: (packet: Packet) => void, signal: AbortSignal) => Promise<Connection>} Connect */

/** WebSocket is tried too if WebTransport has not connected by then. A blocked port gives no error. */
const HEAD_START_MS = 700;
const CONNECT_TIMEOUT_MS = 5000;
/** Browsers delay all connections of a page that has had many failures. */
const REDIAL_MS = 1000;
const UNUSED_MS = 3000;
/** A connection that is no longer needed stays this long, so that a logout gets out. */
const LINGER_MS = 250;

/** One gateway's connection, from the first packet for it. */
class Gateway {
  /** @type {Connection | null} */
  connection = null;
  /** The latest packet, while there is no connection. @type {Packet | null} */
  waiting = null;
  sentAtMs = 0;
  hasFailed = false;
  dialledAtMs = performance.now();
  webTransport = new AbortController();
  webSocket = new AbortController();

  close() {
    this.connection = null;
    this.hasFailed = true;
    this.webTransport.abort();
    this.webSocket.abort();
  }
}

export class Gateways {
  /** @type {Map<string, Gateway>} */
  #gateways = new Map();
  #transports;
  #findAccess;
  #receive;
  #headStartMs = HEAD_START_MS;
  /** What brought the last packet. @type {Transport | null} */
  transport = null;
  /** Why the last connection could not be opened. */
  failure = "";

  /**
   * @param {Transport[]} transports
   * @param {(address: Packet) => WebAccess} findAccess
   * @param {(address: Packet, packet: Packet) => void} receive
   */
  constructor(transports, findAccess, receive) {
    this.#transports = transports;
    this.#findAccess = findAccess;
    this.#receive = receive;
  }

  /** @param {Packet} address A `ThrongAddress`. @param {Packet} packet */
  send(address, packet) {
    const key = address.join();
    const nowMs = performance.now();
    let gateway = this.#gateways.get(key);
    if (!gateway || (gateway.hasFailed && nowMs > gateway.dialledAtMs + REDIAL_MS)) {
      gateway = new Gateway();
      this.#gateways.set(key, gateway);
      this.#run(gateway, address);
    }
    gateway.sentAtMs = nowMs;
    if (gateway.connection) gateway.connection.send(packet);
    else gateway.waiting = packet;
    this.#closeWhere((other) => nowMs > other.sentAtMs + UNUSED_MS);
  }

  /** Starts afresh, as from a new port. Connections that are still being opened go on. */
  reset() {
    this.#closeWhere((gateway) => gateway.connection !== null);
  }

  close() {
    setTimeout(() => this.#closeWhere(() => true), LINGER_MS);
  }

  /** @param {(gateway: Gateway) => boolean} isDone */
  #closeWhere(isDone) {
    for (const [key, gateway] of this.#gateways) {
      if (!isDone(gateway)) continue;
      gateway.close();
      this.#gateways.delete(key);
    }
  }

  /** @param {Gateway} gateway @param {Packet} address */
  async #run(gateway, address) {
    const timeout = setTimeout(() => gateway.close(), CONNECT_TIMEOUT_MS);
    try {
      const connection = await this.#connect(gateway, address);
      clearTimeout(timeout);
      if (gateway.hasFailed) return;
      const isFallback = connection.transport === "websocket";
      if (!isFallback) gateway.webSocket.abort();
      // Where UDP is blocked, waiting for it again would only lengthen a failover.
      this.#headStartMs = isFallback ? 0 : HEAD_START_MS;
      this.failure = "";
      gateway.connection = connection;
      if (gateway.waiting) connection.send(gateway.waiting);
      await connection.closed;
    } catch (error) {
      const errors = error instanceof AggregateError ? error.errors : [error];
      if (!gateway.hasFailed) this.failure = errors.map((cause) => cause.message).join("; ");
    } finally {
      clearTimeout(timeout);
      gateway.close();
    }
  }

  /** WebTransport that connects after WebSocket shows that UDP is not blocked. @param {Gateway} gateway */
  #closeIfLate(gateway) {
    if (gateway.connection?.transport !== "websocket") return;
    gateway.webTransport.abort();
    this.#headStartMs = HEAD_START_MS;
  }

  /**
   * The first of the transports to connect.
   * @param {Gateway} gateway
   * @param {Packet} address
   */
  #connect(gateway, address) {
    const access = this.#findAccess(address);
    const receive = (/** @type {Packet} */ packet) => {
      if (!gateway.connection) return;
      this.transport = gateway.connection.transport;
      this.#receive(address, packet);
    };
    /** @type {Promise<Connection>[]} */
    const attempts = [];
    /** @type {Promise<unknown>} */
    let headStart = Promise.resolve();
    if (access.webTransportUrl && this.#transports.includes("webtransport")) {
      const attempt = connectWebTransport(access, receive, gateway.webTransport.signal);
      attempts.push(attempt);
      attempt.then(
        () => this.#closeIfLate(gateway),
        () => {},
      );
      headStart = new Promise((resolve) => {
        setTimeout(resolve, this.#headStartMs);
        attempt.catch(resolve);
      });
    }
    if (access.webSocketUrl && this.#transports.includes("websocket")) {
      attempts.push(headStart.then(() => connectWebSocket(access, receive, gateway.webSocket.signal)));
    }
    if (!attempts.length) throw new Error(`the gateway has no listener for ${this.#transports.join(" or ")}`);
    return Promise.any(attempts);
  }
}
