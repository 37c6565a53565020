/** One login. It goes on by itself while the game runs no frames, as in a hidden tab, and logs out with its page. */
export class Session {
    /**
     * Starts to connect, and fetches the level. A `joined` or a `disconnected` event says how that ends.
     * @param {ArrayBufferView | ArrayBuffer | string} ticket From the game's backend, as bytes or in base64.
     * @param {Options} [options]
     */
    static join(ticket: ArrayBufferView | ArrayBuffer | string, options?: Options): Promise<Session>;
    /**
     * Use `Session.join`.
     * @param {Module} module
     * @param {Worker} ticker
     * @param {Uint8Array} ticket
     * @param {Options} options
     */
    constructor(module: Module, ticker: Worker, ticket: Uint8Array, { smoothing, transports }: Options);
    /** Call it once a frame. It is false once the session has ended. @param {Input} [input] */
    update(input?: values.Input): boolean;
    /** Takes what has happened since the last call, oldest first. @returns {SessionEvent[]} */
    events(): SessionEvent[];
    /** Why the session has ended, if it has. */
    get disconnectReason(): {
        code: string;
        message: string;
    } | null;
    /** What brought the last packet. @returns {Transport | null} */
    get transport(): Transport | null;
    /** The player's own character, as predicted. It is null until that has joined. @returns {Pose | null} */
    ownPose(): values.Pose | null;
    /** For debugging: where its feet were after the last move that the server has answered. @returns {Vec3 | null} */
    confirmedFeet(): values.Vec3 | null;
    /** Every other character and every rigid body in sight, the near ones first. @returns {Pose[]} */
    proxies(): values.Pose[];
    /**
     * The same in one buffer, with all that instanced drawing needs and no object for each.
     * @param {Vec3} [origin] Positions are relative to this, such as the camera, so that they stay exact as floats.
     */
    instances(origin?: values.Vec3): Instances;
    /** Asks to see no more than this many characters, the nearest first. Less than 16 counts as 16. @param {number} count */
    setMaxVisible(count: number): void;
    /**
     * Where a character looks and what it plays. Null if it is out of sight.
     * @param {bigint} character
     * @returns {AnimationState | null}
     */
    animationState(character: bigint): values.AnimationState | null;
    /**
     * How to draw a proxy that is a rigid body. Null for a character.
     * @param {bigint} character
     * @returns {Body | null}
     */
    body(character: bigint): values.Body | null;
    /** Whom a character is a passenger of, if anyone. @param {bigint} character */
    carrier(character: bigint): bigint | null;
    /**
     * Another character's attribute, such as "name", or "". Players may have written it, so show it as text.
     * @param {bigint} character
     * @param {string} name
     */
    attribute(character: bigint, name: string): string;
    /** The flags of the abilities that the character may use now. */
    grantedAbilities(): number;
    /** Where the level's platforms are now, by number. @returns {Platform[]} */
    platforms(): values.Platform[];
    /** The doors and platforms that the game's backend has set around the player, by id. @returns {WorldObject[]} */
    objects(): values.WorldObject[];
    /** The deck to draw in place of an object's box, if it has one. @param {number} object */
    objectDeck(object: number): number | null;
    /** The level that the character is in. Get it on each `levelChanged` event. It is null until the first. */
    level(): Level | null;
    /** Null unless a level or a patch is being fetched. @returns {LevelProgress | null} */
    levelProgress(): values.LevelProgress | null;
    /** Gives it a level that it would otherwise fetch. @param {Level} level */
    addLevel(level: Level): void;
    /**
     * Sends the game's backend up to 1,000 bytes, with the time that is being drawn. Text goes as UTF-8.
     * @param {ArrayBufferView | ArrayBuffer | string} payload
     */
    act(payload: ArrayBufferView | ArrayBuffer | string): void;
    /** @returns {Stats} */
    stats(): values.Stats;
    /**
     * For testing: adds to the round trip, and loses a share of the packets each way.
     * @param {{roundTripMs?: number, loss?: number}} link
     */
    simulateLink({ roundTripMs, loss }: {
        roundTripMs?: number;
        loss?: number;
    }): void;
    /** Logs out. The character is saved where it is. */
    disconnect(): void;
    /** Logs out, and frees its memory now, and not when it is collected. */
    free(): void;
    #private;
}
export type Options = {
    /**
     * How other characters are drawn.
     */
    smoothing?: "exponential" | "linear" | "off" | "buffered" | undefined;
    /**
     * Those that may be used. By default both, with WebTransport first.
     */
    transports?: Transport[] | undefined;
};
import * as values from "./values.js";
import type { SessionEvent } from "./events.js";
import type { Transport } from "./gateways.js";
import { Instances } from "./instances.js";
import { Level } from "./level.js";
import type { Module } from "./module.js";
