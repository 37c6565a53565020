// What the page says about the cluster as a whole.

/** @import { Cluster, World } from "./types.js" */
/** @import { Crowd } from "./crowd.js" */
import { byId, setText } from "./dom.js";
import { count } from "./format.js";

const TOAST_MS = 6000;
let toastTimer = 0;

/** @param {string} text */
export function toast(text) {
  const box = byId("toast");
  box.textContent = text;
  box.hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => {
    box.hidden = true;
  }, TOAST_MS);
}

/** @param {string} title @param {string} text */
function showNotice(title, text) {
  setText(byId("notice-title"), title);
  setText(byId("notice-text"), text);
  byId("notice").hidden = false;
}

/** @param {string} cause */
export function showUnreachable(cause) {
  setText(byId("connection"), "Offline");
  byId("connection").classList.remove("live");
  showNotice("Cannot reach the cluster", `${cause} Still trying…`);
}

/** @param {World} world @param {Cluster} cluster @param {Crowd} crowd */
export function showLive(world, cluster, crowd) {
  setText(byId("connection"), world.is_dev ? "Live · dev" : "Live");
  byId("connection").classList.add("live");
  setText(byId("total-characters"), count(crowd.present));
  setText(byId("total-zones"), count(new Set(cluster.zones.map((zone) => `${zone.x},${zone.z}`)).size));
  setText(byId("total-handoffs"), count(Math.round(crowd.handoffsPerSecond)));
  setText(byId("tick-rate"), `${world.tick_hz} Hz`);
  const advice = world.is_dev
    ? "Press “Take control” to walk in, or start again with “throng dev --bots 1000”."
    : "Characters appear here as soon as they log in.";
  if (crowd.dots.size === 0) showNotice("Nobody is playing", advice);
  else byId("notice").hidden = true;
}
