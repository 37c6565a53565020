// The lists of hosts, gateways and directors.

/** @import { Cluster, Member, Zone } from "./types.js" */
import * as api from "./api.js";
import { byId, element, setText } from "./dom.js";
import { count, counted, megabytes, nodeName, percent } from "./format.js";
import { hostColour } from "./palette.js";
import { toast } from "./status.js";

const ROLES = {
  zone_host: { list: "hosts", title: "Host" },
  gateway: { list: "gateways", title: "Gateway" },
  director: { list: "directors", title: "Director" },
};

/** Cards last from poll to poll, because a button that is replaced during a click loses it. */
class Card {
  #load = element("div", "load");
  #meter = element("i", "");
  #cost = element("div", "note");

  /** @param {Member} member @param {boolean} isDev */
  constructor(member, isDev) {
    const name = `${ROLES[member.role].title} ${nodeName(member.id)}`;
    const address = element("span", "note", member.address);
    const header = element("header", "", element("strong", "", name), address);
    header.title = `Id ${member.id} at ${member.address}`;
    this.root = element("li", "member", header);
    if (member.role !== "director") this.root.append(this.#load, element("div", "meter", this.#meter));
    // In dev all services share one process, so its figures would be the same on every card.
    if (!isDev || member.role === "director") this.root.append(this.#cost);
    this.costPrefix = isDev ? "All of dev: " : "";
    if (member.role !== "zone_host") return;
    this.root.style.setProperty("--colour", hostColour(member.id));
    if (isDev) header.append(killButton(member.id, name));
  }

  /** @param {Member} member @param {Zone[]} zones Its own. */
  update(member, zones) {
    setText(this.#cost, `${this.costPrefix}${member.cpu_share.toFixed(2)} cores · ${megabytes(member.resident_bytes)}`);
    if (member.role === "gateway") {
      this.#showLoad(
        `${count(member.players)} of ${counted(member.max_players, "player")}`,
        member.players / member.max_players,
      );
    } else if (member.role === "zone_host") {
      const characters = zones.reduce((sum, zone) => sum + zone.characters, 0);
      const busy = zones.reduce((sum, zone) => sum + zone.busy_share, 0) / Math.max(1, member.threads);
      const load = `${counted(characters, "character")} · ${counted(zones.length, "zone")} · ${percent(busy)}`;
      this.#showLoad(member.is_answering ? load : "Not answering", busy);
      this.#load.title = `${percent(busy)} of ${counted(member.threads, "thread")} is busy`;
      this.root.classList.toggle("silent", !member.is_answering);
    }
  }

  /** @param {string} text @param {number} share */
  #showLoad(text, share) {
    setText(this.#load, text);
    this.#meter.style.width = `${100 * share}%`;
  }
}

/** @param {number} host @param {string} name */
function killButton(host, name) {
  const button = element("button", "danger", "Kill");
  button.title = "Stop this host without warning, and watch its characters recover";
  button.onclick = () =>
    api.killHost(host).then(
      () => toast(`${name} is dead. Its characters move to the other host, and a new one starts in 5 s.`),
      (error) => toast(api.explain(error)),
    );
  return button;
}

/** @type {Map<string, Card>} */
const cards = new Map();

/** @param {Cluster} cluster @param {boolean} isDev */
export function showMembers({ members, zones }, isDev) {
  const gone = new Map(cards);
  for (const member of members) {
    const key = `${member.role} ${member.id}`;
    let card = cards.get(key);
    if (!card) {
      card = new Card(member, isDev);
      cards.set(key, card);
      byId(ROLES[member.role].list).append(card.root);
    }
    card.update(
      member,
      zones.filter((zone) => zone.host === member.id),
    );
    gone.delete(key);
  }
  for (const [key, card] of gone) {
    card.root.remove();
    cards.delete(key);
  }
}
