// Carries packets over a WebSocket, one in each binary message.

/** @import { Connect } from "./gateways.js" */

/** Beyond this, packets are dropped, as a router would drop them. */
const MAX_BUFFERED_BYTES = 8192;

/** @type {Connect} */
export function connectWebSocket({ webSocketUrl }, receive, signal) {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const socket = new WebSocket(webSocketUrl);
    socket.binaryType = "arraybuffer";
    signal.addEventListener("abort", () => socket.close());
    const closed = new Promise((resolve) => socket.addEventListener("close", resolve));
    socket.onmessage = ({ data }) => receive(new Uint8Array(data));
    // Browsers do not say why.
    socket.onclose = () => reject(new Error(`cannot connect to ${webSocketUrl}`));
    socket.onopen = () =>
      resolve({
        transport: "websocket",
        closed,
        send(packet) {
          if (socket.readyState === WebSocket.OPEN && socket.bufferedAmount < MAX_BUFFERED_BYTES) socket.send(packet);
        },
      });
  });
}
