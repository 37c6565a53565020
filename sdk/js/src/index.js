// The Throng client for browsers. Metres, seconds and radians; Y is up, and the axes are right-handed.

export { Instances } from "./instances.js";
export { Level } from "./level.js";
export { load, ThrongError } from "./module.js";
export { Session } from "./session.js";
export { Simulation } from "./simulation.js";

/** @typedef {import("./values.js").AnimationState} AnimationState */
/** @typedef {import("./values.js").Body} Body */
/** @typedef {import("./values.js").Bounds} Bounds */
/** @typedef {import("./values.js").Input} Input */
/** @typedef {import("./values.js").Ladder} Ladder */
/** @typedef {import("./values.js").LevelProgress} LevelProgress */
/** @typedef {import("./values.js").Mode} Mode */
/** @typedef {import("./values.js").Platform} Platform */
/** @typedef {import("./values.js").Pose} Pose */
/** @typedef {import("./values.js").Stats} Stats */
/** @typedef {import("./values.js").Vec3} Vec3 */
/** @typedef {import("./values.js").WorldObject} WorldObject */
/** @typedef {import("./instances.js").Instance} Instance */
/** @typedef {import("./events.js").SessionEvent} SessionEvent */
/** @typedef {import("./session.js").Options} Options */
/** @typedef {import("./gateways.js").Transport} Transport */
