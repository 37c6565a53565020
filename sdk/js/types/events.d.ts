export function readEvent(view: DataView, at: number): SessionEvent | {
    type: "needsNewPort";
} | null;
export class EventQueue {
    /** @param {SessionEvent} event */
    push(event: SessionEvent): void;
    take(): SessionEvent[];
    #private;
}
/**
 * Something that has happened. throng.h explains each. Later releases may add types.
 */
export type SessionEvent = {
    type: "joined" | "jumped" | "leftLedge" | "landed" | "stuck" | "handedOff" | "resumed";
} | {
    type: "disconnected";
    code: string;
    message: string;
} | {
    type: "corrected";
    reason: string;
    distanceM: number;
} | {
    type: "appeared" | "disappeared" | "attributesChanged" | "animationChanged";
    character: bigint;
} | {
    type: "message";
    bytes: Uint8Array;
} | {
    type: "objectChanged";
    object: number;
} | {
    type: "enteredWorld";
    world: number;
} | {
    type: "needsLevel";
    world: number;
    levelHash: bigint;
} | {
    type: "levelChanged";
    levelHash: bigint;
} | {
    type: "turned";
    yawRad: number;
};
