// Paints a square of heights as relief. It is dark, so that characters stand out.

/** @import { World } from "./types.js" */

export const TILE_CELLS = 128;
const LOW_RGB = [20, 31, 42];
const HIGH_RGB = [58, 76, 84];
const WATER_RGB = [18, 62, 112];
/** Gentle hills would otherwise not show. */
const SLOPE_GAIN = 2.5;

/**
 * @param {Float32Array} heights_m
 * @param {{x_m: number, z_m: number, side_m: number}} square
 * @param {World} world
 */
export function shade(heights_m, { x_m, z_m, side_m }, world) {
  const image = new ImageData(TILE_CELLS, TILE_CELLS);
  const cell_m = side_m / TILE_CELLS;
  const range_m = Math.max(1, world.max[1] - world.min[1]);
  const last = TILE_CELLS - 1;

  /** Zero beside a hole. @param {number} index @param {number} along @param {number} stride */
  const slope = (index, along, stride) => {
    const [back, ahead] = [along > 0 ? 1 : 0, along < last ? 1 : 0];
    return (heights_m[index + ahead * stride] - heights_m[index - back * stride]) / ((back + ahead) * cell_m) || 0;
  };

  for (let index = 0; index < heights_m.length; index++) {
    const height_m = heights_m[index];
    if (Number.isNaN(height_m)) continue;
    const [column, row] = [index % TILE_CELLS, Math.floor(index / TILE_CELLS)];
    const [slopeX, slopeZ] = [slope(index, column, 1), slope(index, row, TILE_CELLS)];
    // The light comes from the top left.
    const light = 1 + 0.5 * Math.tanh((slopeX + 0.7 * slopeZ) * SLOPE_GAIN);
    const altitude = (height_m - world.min[1]) / range_m;
    const isWet = isUnderWater(world, x_m + (column + 0.5) * cell_m, height_m, z_m + (row + 0.5) * cell_m);
    for (let channel = 0; channel < 3; channel++) {
      const ground = (LOW_RGB[channel] + (HIGH_RGB[channel] - LOW_RGB[channel]) * altitude) * light;
      image.data[4 * index + channel] = isWet ? 0.25 * ground + 0.75 * WATER_RGB[channel] : ground;
    }
    image.data[4 * index + 3] = 255;
  }
  return createImageBitmap(image);
}

/** @param {World} world @param {number} x_m @param {number} y_m @param {number} z_m */
function isUnderWater(world, x_m, y_m, z_m) {
  return world.water.some(
    ({ min, max }) => y_m < max[1] && x_m >= min[0] && x_m <= max[0] && z_m >= min[2] && z_m <= max[2],
  );
}
