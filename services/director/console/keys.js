// The keys that steer the pilot, by their place on the keyboard and not their letter.

/** @type {Record<string, string | undefined>} */
const ACTIONS = {
  KeyW: "up",
  KeyA: "left",
  KeyS: "down",
  KeyD: "right",
  ArrowUp: "up",
  ArrowLeft: "left",
  ArrowDown: "down",
  ArrowRight: "right",
  Space: "jump",
  KeyC: "crouch",
};

/** Whether the focused control has a use of its own for the key. @param {KeyboardEvent} event */
function isTaken({ target, code }) {
  if (target instanceof HTMLInputElement) return target.type !== "range" || code.startsWith("Arrow");
  return target instanceof HTMLButtonElement && code === "Space";
}

/**
 * Listens until the signal aborts.
 * @param {AbortSignal} signal
 * @returns A function that reads the input.
 */
export function watchKeys(signal) {
  /** @type {Set<string>} */
  const held = new Set();
  /** A tap between two readings still counts. @type {Set<string>} */
  const tapped = new Set();
  /** @param {KeyboardEvent} event */
  const press = (event) => {
    if (!ACTIONS[event.code] || event.ctrlKey || event.metaKey || event.altKey || isTaken(event)) return;
    event.preventDefault();
    held.add(event.code);
    tapped.add(event.code);
  };
  addEventListener("keydown", press, { signal });
  addEventListener("keyup", (event) => held.delete(event.code), { signal });
  // A key released in another window sends no event here.
  addEventListener("blur", () => held.clear(), { signal });

  return () => {
    const actions = new Set([...held, ...tapped].map((code) => ACTIONS[code]));
    tapped.clear();
    const x = Number(actions.has("right")) - Number(actions.has("left"));
    const z = Number(actions.has("down")) - Number(actions.has("up"));
    const length = Math.hypot(x, z) || 1;
    return { direction: [x / length, z / length], jump: actions.has("jump"), crouch: actions.has("crouch") };
  };
}
