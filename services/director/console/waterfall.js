// Lays a trace's spans out against time.

/** @import { Span } from "./types.js" */
import { element } from "./dom.js";
import { duration } from "./format.js";

const INDENT_PX = 10;
/** @type {Record<string, string | undefined>} */
const MEANINGS = {
  move: "From arrival to the answer",
  gateway: "Logged and batched",
  queue: "Waits for the zone's tick",
  simulation: "Runs the movement step",
  verdict: "Compared with the client",
  snapshot: "Writes the answer",
  handoff: "Passed to another zone",
  deliver: "Sent to the client",
};

/** @param {Span[]} spans */
export function extentOf(spans) {
  const start_us = Math.min(...spans.map((span) => span.start_us));
  return { start_us, length_us: Math.max(1, Math.max(...spans.map((span) => span.end_us)) - start_us) };
}

/**
 * Each span follows its parent, and siblings go by time.
 * @param {Span[]} spans @param {Span} [parent]
 * @returns {{span: Span, depth: number}[]}
 */
function inTreeOrder(spans, parent, depth = 0) {
  return spans
    .filter((span) => spans.find((other) => other.id === span.parent) === parent)
    .sort((one, other) => one.start_us - other.start_us)
    .flatMap((span) => [{ span, depth }, ...inTreeOrder(spans, span, depth + 1)]);
}

/** @param {Span[]} spans */
export function waterfallRows(spans) {
  const { start_us, length_us } = extentOf(spans);
  return inTreeOrder(spans).map(({ span, depth }) => {
    const took_us = Math.max(0, span.end_us - span.start_us);
    const bar = element("i", "bar");
    bar.style.left = `${(100 * (span.start_us - start_us)) / length_us}%`;
    bar.style.width = `${(100 * took_us) / length_us}%`;
    const name = element("span", "name", span.name);
    name.style.paddingLeft = `${depth * INDENT_PX}px`;
    const attributes = Object.entries(span.attributes).map(([key, value]) => `${key}: ${value}`);
    const details = [MEANINGS[span.name], ...attributes].filter(Boolean);
    const row = element(
      "li",
      "",
      name,
      element("span", "note", span.service.replace("throng-", "")),
      element("span", "lane", bar),
      element("span", "duration", duration(took_us)),
      element("span", "note", details.join(" · ")),
    );
    row.title = [`Starts at ${duration(span.start_us - start_us)}`, ...details].join("\n");
    row.style.setProperty(
      "--colour",
      depth === 0 ? "var(--muted)" : span.service.includes("gateway") ? "var(--good)" : "var(--accent)",
    );
    return row;
  });
}
