// "Trace a move": asks for traces, waits for them, and pages through them.

/** @import { Character, Trace } from "./types.js" */
import * as api from "./api.js";
import { byId, inputById, setText } from "./dom.js";
import { duration } from "./format.js";
import { extentOf, waterfallRows } from "./waterfall.js";

const TRACE_S = 0.3;
const PATIENCE_MS = 8000;
const INVITATION = "Follows one move through the gateway, its zone and back.";

export class Tracer {
  /** The character's traces at the last poll. @type {Trace[]} */
  #latest = [];
  /** @type {{known: Set<string>, asked_ms: number} | null} */
  #request = null;
  /** The last request's traces, oldest first. @type {Trace[]} */
  #pages = [];
  #page = 0;

  /** @param {string} id */
  constructor(id) {
    setText(byId("trace-status"), INVITATION);
    inputById("trace-start").disabled = true;
    byId("trace-start").onclick = () => this.#ask(id);
    byId("trace-earlier").onclick = () => this.#show(this.#page - 1);
    byId("trace-later").onclick = () => this.#show(this.#page + 1);
    byId("trace-close").onclick = () => this.close();
  }

  /** @param {Character | null} character */
  update(character) {
    this.#latest = character?.traces ?? [];
    inputById("trace-start").disabled = !character?.state;
    const request = this.#request;
    if (!request) return;
    const fresh = this.#latest.filter((trace) => !request.known.has(trace.trace_id)).reverse();
    for (const trace of fresh) request.known.add(trace.trace_id);
    if (fresh.length > 0) {
      this.#show(this.#pages.length === 0 ? 0 : this.#page, [...this.#pages, ...fresh]);
      setText(byId("trace-status"), INVITATION);
    } else if (performance.now() - request.asked_ms > PATIENCE_MS) {
      this.#request = null;
      if (this.#pages.length === 0)
        setText(byId("trace-status"), "No move was traced. The client may be sending none.");
    }
  }

  close() {
    this.#request = null;
    byId("trace").hidden = true;
  }

  /** @param {string} id */
  async #ask(id) {
    this.close();
    this.#pages = [];
    this.#request = { known: new Set(this.#latest.map((trace) => trace.trace_id)), asked_ms: performance.now() };
    setText(byId("trace-status"), "Waiting for its next move…");
    await api.trace(id, TRACE_S).catch((error) => {
      this.#request = null;
      setText(byId("trace-status"), api.explain(error));
    });
  }

  /** @param {number} page */
  #show(page, pages = this.#pages) {
    [this.#page, this.#pages] = [page, pages];
    const { spans } = pages[page];
    setText(
      byId("trace-summary"),
      `${duration(extentOf(spans).length_us)} in the cluster · ${page + 1} of ${pages.length}`,
    );
    inputById("trace-earlier").disabled = page === 0;
    inputById("trace-later").disabled = page === pages.length - 1;
    byId("spans").replaceChildren(...waterfallRows(spans));
    byId("trace").hidden = false;
  }
}
