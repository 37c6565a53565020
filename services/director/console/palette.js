// A colour for each zone host, which it keeps while it lives.

const HOST_COLOURS = ["#4cd7f6", "#ffb454", "#c49bff", "#b5e853", "#ff8fd0", "#7c9dff", "#f5e663", "#3fd6b4"];
export const UNOWNED_COLOUR = "#77849a";

/** @type {Map<number, string>} */
const colours = new Map();
let turn = 0;

/**
 * Colours are taken in turn, so a host's replacement does not look like it.
 * @param {number[]} hosts Every host that there is.
 */
export function assignColours(hosts) {
  for (const host of colours.keys()) if (!hosts.includes(host)) colours.delete(host);
  for (const host of hosts) {
    if (colours.has(host)) continue;
    const used = new Set(colours.values());
    while (used.size < HOST_COLOURS.length && used.has(HOST_COLOURS[turn % HOST_COLOURS.length])) turn++;
    colours.set(host, HOST_COLOURS[turn++ % HOST_COLOURS.length]);
  }
}

/** @param {number} host */
export const hostColour = (host) => colours.get(host) ?? UNOWNED_COLOUR;
