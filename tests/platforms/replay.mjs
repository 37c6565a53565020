// Plays a recording with the committed WebAssembly module, as the `replay` examples do, and lists the modes that it met.

import { readFileSync } from "node:fs";
import { Level, load, Simulation } from "../../sdk/js/src/index.js";

await load(readFileSync(new URL("../../sdk/js/src/throng.wasm", import.meta.url)));
const [levelFile, recordingFile] = process.argv.slice(2);
const simulation = await Simulation.start(await Level.load(readFileSync(levelFile)));
const modes = new Set();
let allHashes = 0n;
for (const line of readFileSync(recordingFile, "utf8").trim().split("\n")) {
  if (/^[a-z]/.test(line)) {
    simulation.setMode(line);
    continue;
  }
  const [durationUs, x, y, z, yawRad, pitchRad, flags] = line.split(" ").map(Number);
  simulation.step({ direction: { x, y, z }, yawRad, pitchRad, abilities: flags }, durationUs);
  allHashes = BigInt.asUintN(64, allHashes * 31n + simulation.hash());
  modes.add(simulation.pose().mode);
}
console.log(`${allHashes.toString(16).padStart(16, "0")} over all frames`);
console.log(`modes: ${[...modes].sort().join(" ")}`);
