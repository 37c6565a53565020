// Gets a ticket: from the URL, from the director, or from the player.

import { byId, inputById, setText } from "/console/dom.js";
import { storedToken, storeToken } from "/console/token.js";

const TIMEOUT_MS = 8000;
/** How every ticket starts, in base64. */
const TICKET_START = btoa("NETCODE 1");

/** A ticket is good for one login, so it is taken out of the URL. */
function takeTicketFromUrl() {
  const ticket = /^#ticket=(.+)/.exec(location.hash)?.[1];
  if (!ticket) return null;
  history.replaceState(null, "", location.pathname + location.search);
  setText(byId("rejoin"), "Join as a guest");
  return ticket.replace(/%[0-7][0-9a-f]/gi, decodeURIComponent);
}

/** @param {string} refusal @returns {Promise<string>} */
function ask(refusal) {
  const dialog = /** @type {HTMLDialogElement} */ (byId("admission"));
  const input = inputById("secret");
  setText(byId("refusal"), refusal);
  byId("refusal").hidden = !refusal;
  return new Promise((resolve) => {
    // Nothing works without either, so Escape must not leave a dead page.
    dialog.onclose = () => dialog.open || dialog.showModal();
    byId("admission-form").onsubmit = (event) => {
      event.preventDefault();
      resolve(input.value.trim());
      input.value = "";
      dialog.onclose = null;
      dialog.close();
    };
    dialog.showModal();
  });
}

/** @param {{name: string, world: number}} guest @returns {Promise<string>} In base64. */
export async function getTicket(guest) {
  const given = takeTicketFromUrl();
  if (given) return given;
  for (;;) {
    const token = storedToken();
    const response = await fetch("/api/play", {
      method: "POST",
      headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) },
      body: JSON.stringify(guest),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    }).catch(() => {
      throw new Error("The director does not answer.");
    });
    if (response.ok) return (await response.json()).ticket;
    if (response.status !== 401) throw new Error(await response.text());
    const secret = await ask(token ? "The director refused that token." : "");
    if (secret.startsWith(TICKET_START)) return secret;
    storeToken(secret);
  }
}
