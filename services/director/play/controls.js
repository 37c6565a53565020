// Turns keys, the mouse and touches into the session's input and the camera's angles.

/** @import { Input, Pose } from "/sdk/index.js" */
/** @import { Camera } from "./camera.js" */
import { byId } from "/console/dom.js";

const RAD_PER_PIXEL = 0.005;
const STICK_PIXELS = 45;
/** How quickly the character turns to where it walks. */
const TURN_TIME_S = 0.07;
/** By `KeyboardEvent.code`, so that they lie in the same place in any layout. */
const KEYS = {
  forward: ["KeyW", "ArrowUp"],
  back: ["KeyS", "ArrowDown"],
  left: ["KeyA", "ArrowLeft"],
  right: ["KeyD", "ArrowRight"],
  jump: ["Space"],
  crouch: ["KeyC"],
  sprint: ["ShiftLeft", "ShiftRight"],
};

export class Controls {
  sprintFlag = 0;
  #camera;
  #yawRad;
  #readAtMs = 0;
  /** @type {Set<string>} */
  #held = new Set();
  /** A press counts even if it ends before the next frame. */
  #hasJumped = false;
  /** The finger that walks: where it came down, and how far it has pushed. */
  #stick = { pointer: -1, x: 0, y: 0, right: 0, forward: 0 };
  /** The mouse or the finger that looks, and where it last was. */
  #look = { pointer: -1, x: 0, y: 0 };

  /** @param {HTMLElement} canvas @param {Camera} camera */
  constructor(canvas, camera) {
    this.#camera = camera;
    this.#yawRad = camera.yawRad;
    addEventListener("keydown", (event) => this.#press(event));
    addEventListener("keyup", (event) => this.#held.delete(event.code));
    addEventListener("blur", () => this.#held.clear());
    canvas.onpointerdown = (event) => this.#touch(event, canvas);
    canvas.onpointermove = (event) => this.#drag(event);
    canvas.onlostpointercapture = (event) => this.#lift(event);
    canvas.oncontextmenu = (event) => event.preventDefault();
    canvas.addEventListener("wheel", (event) => camera.zoom(Math.sign(event.deltaY)), { passive: true });
    byId("jump").onpointerdown = () => {
      this.#held.add("Space");
      this.#hasJumped = true;
    };
    byId("jump").onpointerleave = () => this.#held.delete("Space");
  }

  /** @param {number} yawRad */
  turnTo(yawRad) {
    this.#yawRad = yawRad;
    this.#camera.yawRad = yawRad;
  }

  /** @param {Pose | null} own @returns {Input} */
  input(own) {
    const isHeld = (/** @type {string[]} */ codes) => Number(codes.some((code) => this.#held.has(code)));
    const forward = isHeld(KEYS.forward) - isHeld(KEYS.back) + this.#stick.forward;
    const right = isHeld(KEYS.right) - isHeld(KEYS.left) + this.#stick.right;
    const jump = Boolean(isHeld(KEYS.jump)) || this.#hasJumped;
    const crouch = Boolean(isHeld(KEYS.crouch));
    this.#hasJumped = false;

    const [sin, cos] = [Math.sin(this.#camera.yawRad), Math.cos(this.#camera.yawRad)];
    const canRise = own?.mode === "swimming" || own?.mode === "flying";
    const direction = {
      x: forward * sin - right * cos,
      y: canRise ? Number(jump) - Number(crouch) : 0,
      z: forward * cos + right * sin,
    };
    const nowMs = performance.now();
    if (forward || right) {
      const turnRad = Math.atan2(direction.x, direction.z) - this.#yawRad;
      const share = 1 - Math.exp((this.#readAtMs - nowMs) / 1000 / TURN_TIME_S);
      this.#yawRad += Math.atan2(Math.sin(turnRad), Math.cos(turnRad)) * share;
    }
    this.#readAtMs = nowMs;
    return { direction, yawRad: this.#yawRad, jump, crouch, abilities: isHeld(KEYS.sprint) * this.sprintFlag };
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
    // A control that has the focus keeps the keys that work it.
    if (event.target !== document.body && /^(Arrow|Space)/.test(event.code)) return;
    this.#held.add(event.code);
    this.#hasJumped ||= KEYS.jump.includes(event.code);
  }

  /** @param {PointerEvent} event @param {HTMLElement} canvas */
  #touch({ pointerId: pointer, pointerType, clientX: x, clientY: y }, canvas) {
    canvas.setPointerCapture(pointer);
    if (pointerType !== "touch" || x > innerWidth / 2) {
      this.#look = { pointer, x, y };
      return;
    }
    this.#stick = { pointer, x, y, right: 0, forward: 0 };
    Object.assign(byId("stick").style, { left: `${x}px`, top: `${y}px` });
    byId("knob").style.translate = "";
    byId("stick").hidden = false;
  }

  /** @param {PointerEvent} event */
  #drag({ pointerId: pointer, clientX: x, clientY: y }) {
    if (pointer === this.#look.pointer) {
      this.#camera.turn((this.#look.x - x) * RAD_PER_PIXEL, (this.#look.y - y) * RAD_PER_PIXEL);
      this.#look = { pointer, x, y };
    } else if (pointer === this.#stick.pointer) {
      const stick = this.#stick;
      const reach = Math.max(STICK_PIXELS, Math.hypot(x - stick.x, y - stick.y));
      stick.right = (x - stick.x) / reach;
      stick.forward = (stick.y - y) / reach;
      byId("knob").style.translate = `${stick.right * STICK_PIXELS}px ${-stick.forward * STICK_PIXELS}px`;
    }
  }

  /** @param {PointerEvent} event */
  #lift({ pointerId }) {
    if (pointerId === this.#look.pointer) this.#look.pointer = -1;
    if (pointerId !== this.#stick.pointer) return;
    this.#stick = { pointer: -1, x: 0, y: 0, right: 0, forward: 0 };
    byId("stick").hidden = true;
  }
}
