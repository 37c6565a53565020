// Carries packets over WebTransport, one in each datagram. Longer ones go on a stream, each after its length.

/** @import { Connect, Packet } from "./gateways.js" */

/** Every browser sends a datagram of this size. */
const MAX_DATAGRAM_BYTES = 1000;
const MAX_PACKET_BYTES = 1200;
/** Beyond this, packets are dropped, as a router would drop them. */
const MAX_PENDING_WRITES = 64;
const MAX_AGE_MS = 250;
/** Holds what arrives during a long frame. */
const MAX_UNREAD_DATAGRAMS = 1024;

/** @param {WritableStream<Packet>} stream @returns {(bytes: Packet) => void} */
function lossyWriter(stream) {
  const writer = stream.getWriter();
  let pending = 0;
  const done = () => pending--;
  return (bytes) => {
    if (pending === MAX_PENDING_WRITES) return;
    pending++;
    writer.write(bytes).then(done, done);
  };
}

/** @param {ReadableStream<Packet>} stream @param {(chunk: Packet) => void} take */
async function readAll(stream, take) {
  const reader = stream.getReader();
  for (let next = await reader.read(); !next.done; next = await reader.read()) take(next.value);
}

/** Returns a function that takes the stream's bytes, however they are cut. @param {(packet: Packet) => void} receive */
export function packetSplitter(receive) {
  let unread = new Uint8Array();
  return (/** @type {Uint8Array} */ chunk) => {
    const joined = new Uint8Array(unread.length + chunk.length);
    joined.set(unread);
    joined.set(chunk, unread.length);
    unread = joined;
    while (unread.length >= 2) {
      const length = unread[0] | (unread[1] << 8);
      if (length > MAX_PACKET_BYTES) throw new Error(`the gateway has sent a packet of ${length} bytes`);
      if (unread.length < 2 + length) return;
      receive(unread.slice(2, 2 + length));
      unread = unread.subarray(2 + length);
    }
  };
}

/** @type {Connect} */
export async function connectWebTransport({ webTransportUrl, certificateHashes }, receive, signal) {
  if (!globalThis.WebTransport) throw new Error("this page has no WebTransport");
  const serverCertificateHashes = certificateHashes.map((value) => ({ algorithm: "sha-256", value }));
  const session = new WebTransport(webTransportUrl, certificateHashes.length ? { serverCertificateHashes } : {});
  signal.addEventListener("abort", () => session.close());
  const closed = session.closed.catch(() => {});
  await session.ready.catch((cause) => {
    throw new Error(`cannot connect to ${webTransportUrl}, or its certificate is not trusted`, { cause });
  });
  const stream = await session.createBidirectionalStream();

  /** @type {WebTransportDatagramDuplexStream & {createWritable?: () => WritableStream}} */
  const datagrams = session.datagrams;
  Object.assign(datagrams, { outgoingMaxAge: MAX_AGE_MS });
  // The standard has renamed these two, and replaced `writable`.
  const isRenamed = "incomingMaxBufferedDatagrams" in datagrams;
  Object.assign(datagrams, {
    [isRenamed ? "incomingMaxBufferedDatagrams" : "incomingHighWaterMark"]: MAX_UNREAD_DATAGRAMS,
    [isRenamed ? "outgoingMaxBufferedDatagrams" : "outgoingHighWaterMark"]: MAX_PENDING_WRITES,
  });
  const sendDatagram = lossyWriter(datagrams.createWritable?.() ?? datagrams.writable);
  const sendOnStream = lossyWriter(stream.writable);
  const reading = [readAll(datagrams.readable, receive), readAll(stream.readable, packetSplitter(receive))];
  return {
    transport: "webtransport",
    closed: Promise.race([closed, ...reading]).catch(() => {}),
    send(packet) {
      if (packet.length <= MAX_DATAGRAM_BYTES) sendDatagram(packet);
      else sendOnStream(Uint8Array.of(packet.length & 0xff, packet.length >> 8, ...packet));
    },
  };
}
