// Shows the names of the nearest characters over their heads, as text.

/** @import { Instances, Session } from "/sdk/index.js" */
/** @import { Camera } from "./camera.js" */
import { element } from "/console/dom.js";
import { add, UP } from "./vectors.js";

const MAX_NAMES = 16;
const MAX_DEPTH_M = 40;
const FADE_M = 10;
/** Only near characters are sure to have their attributes, and they come first. */
const MAX_NEAR = 256;

export class Names {
  #layer;
  /** @type {Map<bigint, HTMLElement>} */
  #labels = new Map();

  /** @param {HTMLElement} layer */
  constructor(layer) {
    this.#layer = layer;
  }

  /** @param {bigint} character */
  forget(character) {
    this.#labels.get(character)?.remove();
    this.#labels.delete(character);
  }

  /** @param {Camera} camera @param {Session} session @param {Instances} others They are relative to the eye. */
  update(camera, session, others) {
    const nearest = Array.from({ length: Math.min(others.count, MAX_NEAR) }, (_, index) => others.at(index))
      .map(({ character, position, scale }) => ({
        character,
        ...camera.project(add(add(position, camera.eye), UP, scale.y + 0.25)),
      }))
      .filter(({ x, y, depthM }) => depthM > 1 && depthM < MAX_DEPTH_M && Math.abs(x) < 1 && Math.abs(y) < 1)
      .sort((a, b) => a.depthM - b.depthM)
      .slice(0, MAX_NAMES);
    for (const character of this.#labels.keys()) {
      if (!nearest.some((other) => other.character === character)) this.forget(character);
    }
    for (const { character, x, y, depthM } of nearest) {
      const label = this.#labels.get(character) ?? this.#add(character, session.attribute(character, "name"));
      label.style.translate = `calc(${50 + 50 * x}vw - 50%) calc(${50 - 50 * y}dvh - 100%)`;
      label.style.opacity = String(Math.min(1, (MAX_DEPTH_M - depthM) / FADE_M));
    }
  }

  /** @param {bigint} character @param {string} name */
  #add(character, name) {
    const label = element("span", "", name);
    label.hidden = !name;
    this.#layer.append(label);
    this.#labels.set(character, label);
    return label;
  }
}
