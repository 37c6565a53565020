// The panel for the selected character.

/** @import { Character, CharacterState, Correction, Path, World } from "./types.js" */
import * as api from "./api.js";
import { byId, element, setChildren, setText } from "./dom.js";
import { distance, nodeName, percent, position, timeOfDay } from "./format.js";
import { hostColour } from "./palette.js";
import { describePath, pathColour } from "./path.js";
import { poll } from "./poll.js";
import { Tracer } from "./tracer.js";
import { linkToWorld } from "./worlds.js";

const PERIOD_MS = 300;

/**
 * Shows a character until the returned function is called.
 * @param {string} id @param {World} world @param {(character: Character | null) => void} onUpdate
 */
export function inspect(id, world, onUpdate) {
  const tracer = new Tracer(id);
  byId("character-id").textContent = id;
  show(null, world, "Looking it up…");
  byId("inspector").hidden = false;
  const stop = poll(PERIOD_MS, async (stopped) => {
    let absence = "This character is not playing.";
    const character = await api.character(id).catch((error) => {
      absence = api.explain(error);
      return null;
    });
    if (stopped.aborted) return;
    show(character, world, absence);
    tracer.update(character);
    onUpdate(character);
  });
  return () => {
    stop();
    tracer.close();
    byId("inspector").hidden = true;
  };
}

/** @param {Character | null} character @param {World} world @param {string} absence Said if it has no state. */
function show(character, world, absence) {
  const { state, link, path, corrections = [] } = character ?? {};
  setText(byId("character-kind"), state?.body ? "Body" : "Character");
  byId("character-state").dataset.empty = absence;
  setChildren(byId("character-state"), state ? stateFacts(state, path, world) : []);
  setChildren(byId("character-settings"), state ? gameFacts(state) : []);
  setChildren(
    byId("character-attributes"),
    Object.entries(state?.attributes ?? {}).flatMap(([name, value]) => row(name, value)),
  );
  setChildren(
    byId("character-link"),
    link
      ? [...row("Round trip", `${Math.round(link.round_trip_ms)} ms`), ...row("Upstream loss", percent(link.loss))]
      : [],
  );
  byId("corrections").dataset.empty = state ? "None. The server agrees with this client." : "None is known.";
  setChildren(byId("corrections"), corrections.map(correctionItem));
}

/** @param {string} name @param {string} value */
function row(name, value, colour = "") {
  const definition = element("dd", "", value);
  if (colour) definition.style.color = colour;
  return [element("dt", "", name), definition];
}

/** @param {number} world */
function worldRow(world) {
  const value = world === api.shownWorld ? String(world) : linkToWorld(world, `${world}: show it`);
  return [element("dt", "", "World"), element("dd", "", value)];
}

/** @param {CharacterState} state @param {Path | null | undefined} path @param {World} world */
function stateFacts(state, path, world) {
  return [
    state.body ? bodyFacts(state.body) : characterFacts(state),
    row("Position", position(state.feet)),
    row("Speed", `${Math.hypot(...state.velocity).toFixed(1)} m/s`),
    row("View radius", distance(world.view_radius_m)),
    worldRow(state.world),
    row("Zone", state.zone.join(", ")),
    row("Host", nodeName(state.host), hostColour(state.host)),
    row("Gateway", nodeName(state.gateway)),
    row("Hops", String(state.hop)),
    row("Resumes", String(state.resumes)),
    path ? row("Path", describePath(path), pathColour(path)) : [],
  ].flat();
}

/** @param {CharacterState} state */
function characterFacts(state) {
  return [
    row("Mode", state.is_crouched ? `${state.mode}, crouched` : state.mode),
    state.carrier === "0" ? [] : row("Carrier", state.carrier),
    row("Profile", state.profile || "default"),
    row("Contact", state.contact),
    row("Yaw, pitch", `${Math.round(state.yaw_deg)}°, ${Math.round(state.pitch_deg)}°`),
  ].flat();
}

/** @param {NonNullable<CharacterState["body"]>} body */
function bodyFacts({ is_sphere, size }) {
  if (is_sphere) return [...row("Shape", "sphere"), ...row("Radius", distance(size[0] / 2))];
  return [...row("Shape", "box"), ...row("Size", `${size.join(" × ")} m`)];
}

/** What the game's backend has set. @param {CharacterState} state */
function gameFacts(state) {
  const { abilities, animation, animation_start_us, party, view_range_m } = state;
  return [
    state.body ? [] : row("Abilities", abilities ? abilities.join(", ") || "none" : "all"),
    row("Seen by", state.is_spectator ? "nobody: a spectator" : state.visibility),
    animation_start_us ? row("Animation", `${animation}, since ${timeOfDay(animation_start_us)}`) : [],
    party === "0" ? [] : row("Party", party),
    view_range_m ? row("Seen from", distance(view_range_m)) : [],
  ].flat();
}

/** @param {Correction} correction */
function correctionItem({ time_us, reason, distance_m, explanation }) {
  const header = element(
    "header",
    "",
    element("strong", "", reason),
    distance(distance_m),
    element("time", "note", timeOfDay(time_us)),
  );
  return element("li", "", header, element("p", "note", explanation));
}
