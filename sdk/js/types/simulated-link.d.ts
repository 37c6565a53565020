export class SimulatedLink {
    /** Added to the real round trip. */
    roundTripMs: number;
    /** The share of packets that are lost in each direction, from 0 to 1. */
    loss: number;
    /** @param {() => void} deliver Passes one packet on. */
    carry(deliver: () => void): void;
    /** A hidden tab's timers are slow, so each frame calls this too. */
    deliverDue(): void;
    #private;
}
