// Starts the console and connects its parts.

import * as api from "./api.js";
import { Crowd } from "./crowd.js";
import { byId, inputById } from "./dom.js";
import { inspect } from "./inspector.js";
import { LiveMap } from "./map.js";
import { showMembers } from "./members.js";
import { assignColours } from "./palette.js";
import { offerPilot } from "./pilot.js";
import { poll, sleep } from "./poll.js";
import { showLive, showUnreachable } from "./status.js";
import { watchWorlds } from "./worlds.js";

const CLUSTER_PERIOD_MS = 200;
const RETRY_MS = 1000;
/** Close enough to see the pilot's three positions part. */
const PILOT_PX_PER_M = 14;
const FOUND_PX_PER_M = 2.5;

/** Asks until the director answers. @template T @param {() => Promise<T>} call */
async function persistently(call) {
  for (;;) {
    try {
      return await call();
    } catch (error) {
      showUnreachable(api.explain(error));
      await sleep(RETRY_MS);
    }
  }
}

watchWorlds();
const world = await persistently(api.world);
const crowd = new Crowd();
const map = new LiveMap(world, crowd, select);
/** @type {(() => void) | null} */
let stopInspecting = null;

/** @param {string | null} id */
function select(id) {
  if (id === map.selectedId) return;
  stopInspecting?.();
  stopInspecting = id === null ? null : inspect(id, world, (character) => map.showSelected(character));
  map.select(id);
  map.follow(false);
  byId("hint").hidden = id !== null;
}

byId("inspector-close").onclick = () => select(null);
addEventListener("keydown", (event) => event.key === "Escape" && select(null));
byId("find").onsubmit = (event) => {
  event.preventDefault();
  select(BigInt(inputById("find-id").value).toString());
  map.follow(true, crowd.dots.has(map.selectedId ?? "") ? FOUND_PX_PER_M : 0);
};

// The pilot plays in the main world.
if (world.is_dev && api.shownWorld === 0) {
  offerPilot((state) => {
    if (state?.smoothed && !map.pilot?.smoothed) {
      select(state.id);
      map.follow(true, PILOT_PX_PER_M);
    }
    map.pilot = state;
  });
}

let wasUnreachable = false;
poll(CLUSTER_PERIOD_MS, async () => {
  const cluster = await api.cluster().catch((error) => showUnreachable(api.explain(error)));
  if (!cluster) {
    wasUnreachable = true;
    await sleep(RETRY_MS);
    return;
  }
  // A cluster that comes back may have other settings.
  if (wasUnreachable || cluster.version !== world.version) map.showLevel(await persistently(api.world));
  wasUnreachable = false;
  assignColours(cluster.members.filter((member) => member.role === "zone_host").map((host) => host.id));
  crowd.update(cluster.zones, performance.now());
  map.show(cluster);
  showMembers(cluster, world.is_dev);
  showLive(world, cluster, crowd);
});
