// Delays and loses packets, to try a game on a bad link.

export class SimulatedLink {
  /** Added to the real round trip. */
  roundTripMs = 0;
  /** The share of packets that are lost in each direction, from 0 to 1. */
  loss = 0;
  /** @type {{dueMs: number, deliver: () => void}[]} */
  #inFlight = [];

  /** @param {() => void} deliver Passes one packet on. */
  carry(deliver) {
    if (Math.random() < this.loss) return;
    const delayMs = this.roundTripMs / 2;
    if (!(delayMs > 0) && !this.#inFlight.length) return deliver();
    this.#inFlight.push({ dueMs: performance.now() + (delayMs || 0), deliver });
    setTimeout(() => this.deliverDue(), delayMs + 1);
  }

  /** A hidden tab's timers are slow, so each frame calls this too. */
  deliverDue() {
    while (this.#inFlight.length && this.#inFlight[0].dueMs <= performance.now()) this.#inFlight.shift()?.deliver();
  }
}
