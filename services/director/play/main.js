// The playground: it joins the cluster with the JavaScript SDK, and draws what the session sees.

/** @import { Transport } from "/sdk/index.js" */
import { byId } from "/console/dom.js";
import { load, Session } from "/sdk/index.js";
import { getTicket } from "./admission.js";
import { Camera } from "./camera.js";
import { Controls } from "./controls.js";
import { Names } from "./names.js";
import { Overlay } from "./overlay.js";
import { Scene } from "./scene.js";

const canvas = /** @type {HTMLCanvasElement} */ (byId("view"));
const query = new URLSearchParams(location.search);
const overlay = new Overlay();
const camera = new Camera();
const controls = new Controls(canvas, camera);
const names = new Names(byId("names"));

async function join() {
  overlay.notify("Joining");
  const guest = { name: query.get("name") ?? "Guest", world: Number(query.get("world")) };
  if (guest.world !== guest.world >>> 0) throw new Error("the world in the URL must be a whole number");
  const [ticket] = await Promise.all([getTicket(guest), load()]);
  const transport = /** @type {Transport | null} */ (query.get("transport")?.toLowerCase());
  return Session.join(ticket, transport ? { transports: [transport] } : {});
}

/** @param {Session} session @param {Scene} scene */
function handleEvents(session, scene) {
  for (const event of session.events()) {
    overlay.report(event);
    if (event.type === "turned") controls.turnTo(event.yawRad);
    if (event.type === "attributesChanged") names.forget(event.character);
    if (event.type === "levelChanged") {
      const level = session.level();
      scene.setLevel(level);
      controls.sprintFlag = level?.abilityFlag("sprint") ?? 0;
      byId("sprint-key").hidden = !controls.sprintFlag;
    }
  }
}

/**
 * Runs one frame, and returns whether the session goes on.
 * @param {Session} session
 * @param {Scene} scene
 */
function runFrame(session, scene) {
  const isRunning = session.update(controls.input(session.ownPose()));
  handleEvents(session, scene);
  overlay.update(session);
  const own = session.ownPose();
  if (own && scene.isReady()) {
    camera.follow(own, canvas.clientWidth / canvas.clientHeight, (from, way, reachM) => scene.cast(from, way, reachM));
    const others = session.instances(camera.eye);
    scene.draw(camera, session, own, others, overlay.showsServer ? session.confirmedFeet() : null);
    names.update(camera, session, others);
  }
  return isRunning;
}

async function play() {
  // Shaders compile first, since that stalls the page.
  const scene = new Scene(canvas);
  const session = await join();
  // For trying the SDK in the browser's console.
  Object.assign(window, { session });
  overlay.control(session);
  do await new Promise(requestAnimationFrame);
  while (runFrame(session, scene));
}

byId("rejoin").onclick = () => location.reload();
addEventListener("hashchange", () => location.reload());
play().catch((error) => overlay.fail("Cannot play", error.message));
