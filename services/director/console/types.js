// The shapes of the director's HTTP API. Lengths are in metres and Y is up.

/** @typedef {[number, number, number]} Vec3 */

/**
 * @typedef {object} World
 * @property {boolean} is_dev
 * @property {string} version Of its level.
 * @property {number} zone_size_m
 * @property {number} view_radius_m
 * @property {number} tick_hz
 * @property {Vec3} min
 * @property {Vec3} max
 * @property {Vec3} spawn
 * @property {{min: Vec3, max: Vec3}[]} water
 * @property {{min: Vec3, max: Vec3}[]} ladders
 * @property {{name: string, outline: number[][]}[]} decks Each corner is an x and a z.
 */

/**
 * @typedef {object} ListedWorld
 * @property {number} id
 * @property {string} level Empty is the main level.
 * @property {string | null} version Null if the cluster has no such level.
 * @property {string | null} coming_version The one that is being pushed.
 * @property {number} players
 * @property {number} npcs
 */

/**
 * @typedef {object} Member
 * @property {number} id
 * @property {"director" | "zone_host" | "gateway"} role
 * @property {string} address
 * @property {number} players
 * @property {number} max_players
 * @property {number} threads
 * @property {number} cpu_share Cores in use.
 * @property {number} resident_bytes
 * @property {boolean} is_answering
 */

/**
 * @typedef {object} Zone
 * @property {number} x
 * @property {number} z
 * @property {number} host
 * @property {number} characters
 * @property {number} busy_share Of one thread.
 * @property {string[]} ids
 * @property {number[]} feet_cm Three numbers for each id.
 */

/** @typedef {{time_us: number, version: string | null, members: Member[], zones: Zone[], platforms: {feet: Vec3}[]}} Cluster */

/**
 * @typedef {object} Body As seen from above. A zone lists its position.
 * @property {string} id
 * @property {number} [radius_m] Of a sphere.
 * @property {number[][]} [edges_cm] Of a box: the x and z of its three edges.
 */

/**
 * @typedef {object} Platform One that the game has set.
 * @property {number} id
 * @property {Vec3} centre
 * @property {Vec3} size
 * @property {number} yaw_deg
 * @property {string | null} deck
 * @property {{speed_m_s: number, turn_deg_s: number} | null} helm Null unless it is under way by one.
 */

/** @typedef {{bodies: Body[], has_more_bodies: boolean, platforms: Platform[], has_more_platforms: boolean}} SolidsInView */

/**
 * @typedef {object} CharacterState
 * @property {Vec3} feet
 * @property {Vec3} velocity
 * @property {string} mode
 * @property {boolean} is_crouched
 * @property {string} profile
 * @property {"pass" | "push" | "block"} contact The rule of its profile.
 * @property {{is_sphere: boolean, size: Vec3} | null} body
 * @property {string} carrier "0" is none.
 * @property {number} yaw_deg
 * @property {number} pitch_deg
 * @property {number} animation
 * @property {number} animation_start_us Zero if none has been set.
 * @property {string[] | null} abilities Null is all of them.
 * @property {string} party "0" is none.
 * @property {number} view_range_m From how far others see it. Zero is the view radius.
 * @property {boolean} is_spectator
 * @property {"everyone" | "team" | "nobody"} visibility
 * @property {Record<string, string>} attributes
 * @property {number} world
 * @property {[number, number]} zone
 * @property {number} host
 * @property {number} gateway
 * @property {number} resumes
 * @property {number} hop
 */

/**
 * @typedef {object} Span
 * @property {string} id
 * @property {string | null} parent
 * @property {string} service
 * @property {string} name
 * @property {number} start_us
 * @property {number} end_us
 * @property {Record<string, string>} attributes
 */

/** @typedef {{trace_id: string, spans: Span[]}} Trace */
/** @typedef {{time_us: number, reason: string, distance_m: number, explanation: string}} Correction */

/**
 * @typedef {object} Polygon A convex piece of the navmesh.
 * @property {number[]} corners_cm Three numbers for each corner.
 * @property {number} cost Over 1 in water or a costly area.
 */

/**
 * @typedef {object} Path
 * @property {Vec3[]} points From where it was planned.
 * @property {string} reason Why it stops short of its goal. Empty if it does not.
 */

/**
 * @typedef {object} Character
 * @property {string} id
 * @property {CharacterState | null} state
 * @property {{round_trip_ms: number, loss: number} | null} link
 * @property {Path | null} path The one that an NPC is on.
 * @property {Correction[]} corrections Newest first.
 * @property {Trace[]} traces Newest first.
 */

/**
 * @typedef {object} PilotState
 * @property {string} id
 * @property {"joining" | "playing" | "resuming"} status
 * @property {Vec3 | null} predicted
 * @property {Vec3 | null} authoritative
 * @property {Vec3 | null} smoothed
 * @property {string} mode
 * @property {number} corrections
 * @property {{reason: string, distance_m: number} | null} last_correction
 */

export {};
