// Calls to the director.

/** @import { Character, Cluster, ListedWorld, PilotState, Polygon, SolidsInView, World } from "./types.js" */
import { askForToken, storedToken } from "./token.js";

const TIMEOUT_MS = 8000;
/** The world that this page draws. */
export const shownWorld = Number(new URLSearchParams(location.search).get("world"));
const IN_WORLD = `world=${shownWorld}`;

class Refusal extends Error {
  /** @param {number} status @param {string} cause */
  constructor(status, cause) {
    super(cause.trim() || `HTTP status ${status}`);
    this.status = status;
  }
}

/** @param {string} path @param {object} [body] Makes it a POST. */
async function call(path, body) {
  for (;;) {
    const token = storedToken();
    const response = await fetch(`/api/${path}`, {
      method: body ? "POST" : "GET",
      headers: {
        ...(token && { Authorization: `Bearer ${token}` }),
        ...(body && { "Content-Type": "application/json" }),
      },
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    if (response.ok) return response;
    if (response.status !== 401) throw new Refusal(response.status, await response.text());
    if (token === storedToken()) await askForToken();
  }
}

/** @param {unknown} error */
export const explain = (error) => (error instanceof Refusal ? error.message : "The director does not answer.");

/** @returns {Promise<World>} */
export const world = async () => (await call(`world?${IN_WORLD}`)).json();

/** @returns {Promise<ListedWorld[]>} */
export const worlds = async () => (await call("worlds")).json();

/** @returns {Promise<Cluster>} */
export const cluster = async () => (await call(`cluster?${IN_WORLD}`)).json();

/** @param {number} x_m @param {number} z_m @param {number} side_m */
export async function heights(x_m, z_m, side_m) {
  return new Float32Array(await (await call(`heights?${IN_WORLD}&x=${x_m}&z=${z_m}&side_m=${side_m}`)).arrayBuffer());
}

/**
 * @param {number} x_m @param {number} z_m @param {number} side_m @param {string} profile Empty is the default.
 * @returns {Promise<Polygon[]>} Those of every navmesh tile that the square touches.
 */
export async function navmesh(x_m, z_m, side_m, profile) {
  const whose = profile && `&profile=${encodeURIComponent(profile)}`;
  return (await (await call(`navmesh?${IN_WORLD}&x=${x_m}&z=${z_m}&side_m=${side_m}${whose}`)).json()).polygons;
}

/** @param {number} x_m @param {number} z_m @param {number} side_m @returns {Promise<SolidsInView>} */
export async function solids(x_m, z_m, side_m) {
  return (await call(`solids?${IN_WORLD}&x=${x_m.toFixed(1)}&z=${z_m.toFixed(1)}&side_m=${side_m.toFixed(1)}`)).json();
}

/** @param {string} id @returns {Promise<Character | null>} Null if the cluster knows nothing of it. */
export async function character(id) {
  try {
    return await (await call(`characters/${id}`)).json();
  } catch (error) {
    if (error instanceof Refusal && error.status === 404) return null;
    throw error;
  }
}

/** @param {string} id @param {number} seconds */
export const trace = (id, seconds) => call(`characters/${id}/trace`, { seconds });

/**
 * @param {{direction: number[], jump: boolean, crouch: boolean, rtt_ms: number, loss: number}} input
 * @returns {Promise<PilotState>}
 */
export const pilot = async (input) => (await call("dev/pilot", input)).json();

export const shove = () => call("dev/shove", {});

/** @param {number} host */
export const killHost = (host) => call("dev/kill-host", { host });
