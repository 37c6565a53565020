// The figures, the notices, and the controls for lag and loss.

/** @import { Session, SessionEvent, Vec3 } from "/sdk/index.js" */
import { byId, inputById, setText } from "/console/dom.js";

const REFRESH_MS = 100;
const RATE_PERIOD_MS = 1000;
const TRANSPORT_NAMES = { webtransport: "WebTransport", websocket: "WebSocket" };

/** @param {string} id @param {string | number} text */
const show = (id, text) => setText(byId(id), String(text));

/** @param {Vec3 | null | undefined} feet */
const position = (feet) => (feet ? [feet.x, feet.y, feet.z].map((metres) => metres.toFixed(1)).join(", ") : "–");

export class Overlay {
  #refreshAtMs = 0;
  #lastRate = { atMs: 0, bytes: 0 };

  constructor() {
    /** @type {HTMLDetailsElement} */ (byId("network")).open = innerWidth > 640 && innerHeight > 480;
    // After a click, the keys go back to the game. Someone who tabs to a control keeps it.
    byId("network").onpointerup = () => setTimeout(() => /** @type {HTMLElement} */ (document.activeElement).blur());
  }

  get showsServer() {
    return inputById("show-server").checked;
  }

  /** @param {string} title */
  notify(title, text = "") {
    byId("notice").hidden = false;
    show("notice-title", title);
    show("notice-text", text);
  }

  /** @param {string} title @param {string} cause */
  fail(title, cause) {
    this.notify(title, cause.charAt(0).toUpperCase() + cause.slice(1));
    byId("rejoin").hidden = false;
    show("transport", "");
  }

  /** Has the sliders set the session's link. @param {Session} session */
  control(session) {
    const [lag, loss] = [inputById("lag"), inputById("loss")];
    const apply = () => {
      show("lag-text", `${lag.value} ms`);
      show("loss-text", `${loss.value}%`);
      session.simulateLink({ roundTripMs: lag.valueAsNumber, loss: loss.valueAsNumber / 100 });
    };
    lag.oninput = apply;
    loss.oninput = apply;
    apply();
  }

  /** @param {SessionEvent} event */
  report(event) {
    if (event.type === "disconnected") this.fail("Disconnected", event.message);
    if (event.type === "corrected") {
      byId("last-correction").hidden = false;
      show("last-correction", `Last moved by the server: ${event.distanceM.toFixed(2)} m (${event.reason})`);
    }
  }

  /** @param {Session} session */
  update(session) {
    const nowMs = performance.now();
    if (nowMs < this.#refreshAtMs || session.disconnectReason) return;
    this.#refreshAtMs = nowMs + REFRESH_MS;
    const own = session.ownPose();
    const progress = session.levelProgress();
    if (own) byId("notice").hidden = true;
    else if (progress?.totalBytes) {
      this.notify("Fetching the level", `${Math.floor((100 * progress.receivedBytes) / progress.totalBytes)}%`);
    }

    const stats = session.stats();
    const transport = session.transport ? TRANSPORT_NAMES[session.transport] : "";
    show("transport", stats.isResuming ? "Resuming" : transport);
    show("ping", stats.roundTripMs ? `${Math.round(stats.roundTripMs)} ms` : "–");
    show("corrections", stats.corrections);
    show("in-sight", session.instances().count);
    show("handoffs", stats.handoffs);
    show("resumes", stats.resumes);
    show("predicted", position(own?.feet));
    show("server", position(session.confirmedFeet()));
    const { atMs, bytes } = this.#lastRate;
    if (nowMs >= atMs + RATE_PERIOD_MS) {
      show("download", `${((stats.receivedBytes - bytes) / (nowMs - atMs)).toFixed(1)} kB/s`);
      this.#lastRate = { atMs: nowMs, bytes: stats.receivedBytes };
    }
  }
}
