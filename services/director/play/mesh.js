// A mesh on the GPU, and the instances of it that one frame draws.

/** @import { Vec3 } from "/sdk/index.js" */
/** @import { Quat } from "./vectors.js" */

/** @typedef {{vertices: ArrayLike<number>, indices?: number[]}} Shape Position, normal, colour and swing, as in the shaders. */
/** @typedef {{offset: Vec3, rotation: Quat, scale: Vec3, colour: number[], stride?: number}} Instance */

const VERTEX_FIELDS = [3, 3, 4, 1];
const INSTANCE_FIELDS = [3, 4, 3, 4, 1];
export const VERTEX_NUMBERS = 11;
export const INSTANCE_NUMBERS = 15;

export class Mesh {
  /** @type {WebGL2RenderingContext} */
  #gl;
  #array;
  /** @type {WebGLBuffer[]} */
  #buffers = [];
  #instanceBuffer;
  #count;
  #isIndexed;
  /** @type {number[]} */
  #instances = [];

  /** @param {WebGL2RenderingContext} gl @param {Shape} shape */
  constructor(gl, { vertices, indices }) {
    this.#gl = gl;
    this.#array = gl.createVertexArray();
    gl.bindVertexArray(this.#array);
    this.#addBuffer(gl.ARRAY_BUFFER, new Float32Array(vertices));
    this.#describe(VERTEX_FIELDS, 0, 0);
    this.#instanceBuffer = this.#addBuffer(gl.ARRAY_BUFFER, new Float32Array());
    this.#describe(INSTANCE_FIELDS, VERTEX_FIELDS.length, 1);
    if (indices) this.#addBuffer(gl.ELEMENT_ARRAY_BUFFER, new Uint16Array(indices));
    this.#isIndexed = Boolean(indices);
    this.#count = indices?.length ?? vertices.length / VERTEX_NUMBERS;
  }

  /** @param {Instance} instance @param {Vec3} eye */
  add({ offset, rotation, scale, colour, stride = 0 }, eye) {
    this.#instances.push(offset.x - eye.x, offset.y - eye.y, offset.z - eye.z);
    this.#instances.push(rotation.x, rotation.y, rotation.z, rotation.w, scale.x, scale.y, scale.z, ...colour, stride);
  }

  /** Draws the instances that have been added, and forgets them. */
  draw() {
    this.drawPacked(new Float32Array(this.#instances));
    this.#instances = [];
  }

  /** @param {Float32Array} numbers Instances in the order of the shaders' fields, relative to the eye. */
  drawPacked(numbers) {
    const gl = this.#gl;
    const instances = numbers.length / INSTANCE_NUMBERS;
    if (!instances) return;
    gl.bindVertexArray(this.#array);
    gl.bindBuffer(gl.ARRAY_BUFFER, this.#instanceBuffer);
    gl.bufferData(gl.ARRAY_BUFFER, numbers, gl.STREAM_DRAW);
    if (this.#isIndexed) gl.drawElementsInstanced(gl.TRIANGLES, this.#count, gl.UNSIGNED_SHORT, 0, instances);
    else gl.drawArraysInstanced(gl.TRIANGLES, 0, this.#count, instances);
  }

  free() {
    for (const buffer of this.#buffers) this.#gl.deleteBuffer(buffer);
    this.#gl.deleteVertexArray(this.#array);
  }

  /** @param {number} target @param {Float32Array | Uint16Array} contents */
  #addBuffer(target, contents) {
    const buffer = this.#gl.createBuffer();
    this.#gl.bindBuffer(target, buffer);
    this.#gl.bufferData(target, contents, this.#gl.STATIC_DRAW);
    this.#buffers.push(buffer);
    return buffer;
  }

  /** @param {number[]} fields @param {number} firstLocation @param {number} divisor */
  #describe(fields, firstLocation, divisor) {
    const strideBytes = 4 * fields.reduce((sum, size) => sum + size);
    let offsetBytes = 0;
    for (const [index, size] of fields.entries()) {
      this.#gl.enableVertexAttribArray(firstLocation + index);
      this.#gl.vertexAttribPointer(firstLocation + index, size, this.#gl.FLOAT, false, strideBytes, offsetBytes);
      this.#gl.vertexAttribDivisor(firstLocation + index, divisor);
      offsetBytes += 4 * size;
    }
  }
}
