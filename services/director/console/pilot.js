// The dev cluster's keyboard-steered client.

/** @import { PilotState } from "./types.js" */
import * as api from "./api.js";
import { byId, inputById, setText } from "./dom.js";
import { counted, distance, position } from "./format.js";
import { watchKeys } from "./keys.js";
import { poll, sleep } from "./poll.js";
import { toast } from "./status.js";

const PERIOD_MS = 33;
const RETRY_MS = 1000;

/** @param {(state: PilotState | null) => void} onState Given null when the user lets go. */
export function offerPilot(onState) {
  /** @type {AbortController | null} */
  let flight = null;
  const toggle = byId("pilot-toggle");
  toggle.onclick = () => {
    flight?.abort();
    flight = flight ? null : new AbortController();
    toggle.textContent = flight ? "Let go" : "Take control";
    toggle.classList.toggle("primary", !flight);
    byId("pilot-controls").hidden = !flight;
    byId("pilot-pitch").hidden = !!flight;
    setText(byId("pilot-status"), flight ? "joining" : "");
    if (flight) steer(flight.signal, onState);
    else onState(null);
  };
  byId("pilot-shove").onclick = () => api.shove().catch((error) => toast(api.explain(error)));
  // After a mouse click, Space should jump and not press that button again.
  addEventListener("click", (event) => {
    if (flight && event.detail > 0 && event.target instanceof HTMLButtonElement)
      byId("map").focus({ preventScroll: true });
  });
  labelSlider("pilot-delay", " ms");
  labelSlider("pilot-loss", "%");
  byId("pilot").hidden = false;
}

/** @param {string} id @param {string} unit */
function labelSlider(id, unit) {
  const slider = inputById(id);
  const label = () => setText(byId(`${id}-text`), slider.value + unit);
  slider.oninput = label;
  label();
}

/** @param {AbortSignal} signal @param {(state: PilotState) => void} onState */
function steer(signal, onState) {
  const readKeys = watchKeys(signal);
  const stop = poll(PERIOD_MS, async () => {
    const link = { rtt_ms: inputById("pilot-delay").valueAsNumber, loss: inputById("pilot-loss").valueAsNumber / 100 };
    const state = await api.pilot({ ...readKeys(), ...link }).catch(async (error) => {
      if (!signal.aborted) setText(byId("pilot-status"), api.explain(error));
      await sleep(RETRY_MS);
    });
    if (!state || signal.aborted) return;
    show(state);
    onState(state);
  });
  signal.addEventListener("abort", stop);
}

/** @param {PilotState} state */
function show(state) {
  const isPlaying = state.status === "playing";
  setText(byId("pilot-status"), isPlaying ? `playing · ${state.mode}` : state.status);
  setText(byId("pilot-predicted"), position(state.predicted));
  setText(byId("pilot-authoritative"), position(state.authoritative));
  setText(byId("pilot-smoothed"), position(state.smoothed));
  inputById("pilot-shove").disabled = !isPlaying;
  const last = state.last_correction;
  setText(
    byId("pilot-correction"),
    last
      ? `${counted(state.corrections, "correction")} · last: ${last.reason}, ${distance(last.distance_m)}`
      : "No corrections yet",
  );
}
