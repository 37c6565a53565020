// The list of worlds, each with its level's version and a link to its map.

/** @import { ListedWorld } from "./types.js" */
import * as api from "./api.js";
import { byId, element, setChildren } from "./dom.js";
import { counted } from "./format.js";
import { poll } from "./poll.js";

const PERIOD_MS = 1000;

/** @param {number} world @param {string} text */
export function linkToWorld(world, text) {
  const link = element("a", "", text);
  link.href = `?world=${world}`;
  return link;
}

/** @param {ListedWorld} world */
function card({ id, level, version, coming_version, players, npcs }) {
  const link = linkToWorld(id, `World ${id}`);
  const item = element(
    "li",
    version ? "member" : "member silent",
    element("header", "", element("strong", "", link), element("span", "note", level || "main level")),
    element("div", "load", `${counted(players, "player")} · ${counted(npcs, "NPC")}`),
    element("div", "note version", version ? `Version ${version}` : "Its level is missing"),
  );
  if (coming_version) item.append(element("div", "note version", `Pushing ${coming_version}`));
  if (id === api.shownWorld) {
    link.setAttribute("aria-current", "page");
    item.classList.add("shown");
  }
  return item;
}

export function watchWorlds() {
  poll(PERIOD_MS, async () => {
    // The poll of the cluster reports an outage.
    const worlds = await api.worlds().catch(() => null);
    if (worlds) setChildren(byId("worlds"), worlds.map(card));
  });
}
