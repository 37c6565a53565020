// The API token, and the dialog that asks for it.

import { byId, inputById } from "./dom.js";

const STORAGE_KEY = "throng-api-token";

/** @type {Promise<void> | null} */
let asking = null;

export const storedToken = () => sessionStorage.getItem(STORAGE_KEY);

/** @param {string} token */
export const storeToken = (token) => sessionStorage.setItem(STORAGE_KEY, token);

/** Resolves once a token is entered. Calls that were refused together share one dialog. */
export function askForToken() {
  asking ??= new Promise((resolve) => {
    const dialog = /** @type {HTMLDialogElement} */ (byId("token-dialog"));
    const input = inputById("token");
    byId("token-refused").hidden = storedToken() === null;
    // Nothing works without a token, so Escape must not leave a dead page.
    dialog.onclose = () => asking && !dialog.open && dialog.showModal();
    byId("token-form").onsubmit = (event) => {
      event.preventDefault();
      storeToken(input.value.trim());
      input.value = "";
      asking = null;
      dialog.close();
      resolve();
    };
    dialog.showModal();
  });
  return asking;
}
