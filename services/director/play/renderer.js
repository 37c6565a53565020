// Draws a frame's instances with WebGL 2: shadows, solids, the sky and then what is translucent.

/** @import { Camera } from "./camera.js" */
/** @import { Instance, Mesh } from "./mesh.js" */
import { SHADOW, SKY, SOLID, TRANSLUCENT } from "./shaders.js";
import { add, cross, dot, normalize, UP, vec } from "./vectors.js";

/** @typedef {[Mesh, Instance | Float32Array][]} Batch */
/** @typedef {{casters: Batch, solids: Batch, water: Batch, outlines: Batch}} Frame */

const SUN = normalize(vec(0.45, 0.62, -0.65));
/** Half the side of the square in which there are shadows. */
export const SHADOW_REACH_M = 48;
const SHADOW_DEPTH_M = 150;
const SHADOW_PIXELS = 2048;
/** Patterns in the shaders repeat within this distance. */
const PATTERN_M = 64;

/** The middle of the square in which there are shadows. @param {Camera} camera */
export const shadowCentre = (camera) => add(camera.eye, camera.forward, 0.6 * SHADOW_REACH_M);

/** @param {WebGL2RenderingContext} gl @param {string[]} sources Of the vertex shader and the fragment shader. */
function compile(gl, sources) {
  const program = gl.createProgram();
  for (const [index, kind] of [gl.VERTEX_SHADER, gl.FRAGMENT_SHADER].entries()) {
    const shader = /** @type {WebGLShader} */ (gl.createShader(kind));
    gl.shaderSource(shader, sources[index]);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
  }
  gl.linkProgram(program);
  if (!gl.getProgramParameter(program, gl.LINK_STATUS)) throw new Error(`WebGL: ${gl.getProgramInfoLog(program)}`);
  return program;
}

/** From positions relative to the eye into the shadow map, by columns. @param {Camera} camera */
function shadowMatrix(camera) {
  const across = normalize(cross(UP, SUN));
  const axes = [across, cross(SUN, across), SUN];
  const halvesM = [SHADOW_REACH_M, SHADOW_REACH_M, -SHADOW_DEPTH_M];
  const pixelM = (2 * SHADOW_REACH_M) / SHADOW_PIXELS;
  const rows = axes.map((axis, index) => {
    // Moving by whole pixels keeps the edges of shadows still.
    const centreM = Math.round(dot(shadowCentre(camera), axis) / pixelM) * pixelM;
    return [axis.x, axis.y, axis.z, dot(camera.eye, axis) - centreM].map((value) => value / halvesM[index]);
  });
  return [0, 1, 2, 3].flatMap((column) => [...rows.map((row) => row[column]), column === 3 ? 1 : 0]);
}

export class Renderer {
  #programs;
  #shadowTarget;
  /** Set while the GPU is at work on a frame. @type {{fence: WebGLSync, sinceMs: number} | null} */
  #drawing = null;
  #restUntilMs = 0;

  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    const probe = document.createElement("canvas").getContext("webgl2");
    if (!probe) throw new Error("this browser has no WebGL 2");
    const device = probe.getParameter(
      probe.getExtension("WEBGL_debug_renderer_info")?.UNMASKED_RENDERER_WEBGL ?? probe.RENDERER,
    );
    /** There is no GPU, so drawing competes with everything else on the machine. */
    this.isSoftware = /swiftshader|llvmpipe|software|basic render/i.test(device);
    this.farM = this.isSoftware ? 150 : 280;
    const gl = /** @type {WebGL2RenderingContext} */ (
      canvas.getContext("webgl2", { antialias: !this.isSoftware, alpha: false })
    );
    this.gl = gl;
    this.#programs = {
      shadow: compile(gl, SHADOW),
      solid: compile(gl, SOLID),
      sky: compile(gl, SKY),
      translucent: compile(gl, TRANSLUCENT),
    };
    const shadowMap = gl.createTexture();
    gl.bindTexture(gl.TEXTURE_2D, shadowMap);
    gl.texStorage2D(gl.TEXTURE_2D, 1, gl.DEPTH_COMPONENT16, SHADOW_PIXELS, SHADOW_PIXELS);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_COMPARE_MODE, gl.COMPARE_REF_TO_TEXTURE);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.LINEAR);
    this.#shadowTarget = gl.createFramebuffer();
    gl.bindFramebuffer(gl.FRAMEBUFFER, this.#shadowTarget);
    gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.DEPTH_ATTACHMENT, gl.TEXTURE_2D, shadowMap, 0);
    gl.enable(gl.DEPTH_TEST);
    gl.depthFunc(gl.LEQUAL);
    gl.blendFunc(gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA);
  }

  /**
   * Without a GPU, it rests after each frame for as long as that took, to leave the session and a local cluster their
   * time.
   */
  isReady() {
    const nowMs = performance.now();
    if (this.#drawing) {
      const { fence, sinceMs } = this.#drawing;
      if (this.gl.getSyncParameter(fence, this.gl.SYNC_STATUS) === this.gl.UNSIGNALED) return false;
      this.gl.deleteSync(fence);
      this.#drawing = null;
      this.#restUntilMs = nowMs + Math.min(nowMs - sinceMs, 500);
    }
    return nowMs >= this.#restUntilMs;
  }

  /** @param {Camera} camera @param {Frame} frame */
  draw(camera, { casters, solids, water, outlines }) {
    const gl = this.gl;
    gl.bindFramebuffer(gl.FRAMEBUFFER, this.#shadowTarget);
    gl.viewport(0, 0, SHADOW_PIXELS, SHADOW_PIXELS);
    gl.clear(gl.DEPTH_BUFFER_BIT);
    this.#use(this.#programs.shadow, camera);
    this.#drawBatch(casters, camera);

    gl.bindFramebuffer(gl.FRAMEBUFFER, null);
    this.#fitCanvas();
    gl.clear(gl.DEPTH_BUFFER_BIT);
    this.#use(this.#programs.solid, camera);
    this.#drawBatch(solids, camera);
    this.#use(this.#programs.sky, camera);
    gl.bindVertexArray(null);
    gl.drawArrays(gl.TRIANGLES, 0, 3);

    gl.enable(gl.BLEND);
    gl.depthMask(false);
    const ripple = this.#use(this.#programs.translucent, camera)("ripple");
    gl.uniform1f(ripple, 0.035);
    this.#drawBatch(water, camera);
    gl.uniform1f(ripple, 0);
    gl.enable(gl.CULL_FACE);
    this.#drawBatch(outlines, camera);
    gl.disable(gl.CULL_FACE);
    gl.depthMask(true);
    gl.disable(gl.BLEND);

    const fence = this.isSoftware && gl.fenceSync(gl.SYNC_GPU_COMMANDS_COMPLETE, 0);
    if (fence) this.#drawing = { fence, sinceMs: performance.now() };
  }

  #fitCanvas() {
    const canvas = /** @type {HTMLCanvasElement} */ (this.gl.canvas);
    const density = Math.min(devicePixelRatio, 2);
    const width = Math.round(canvas.clientWidth * density);
    const height = Math.round(canvas.clientHeight * density);
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    this.gl.viewport(0, 0, width, height);
  }

  /**
   * Sets the uniforms that all programs share, and returns a way to find others.
   * @param {WebGLProgram} program
   * @param {Camera} camera
   */
  #use(program, camera) {
    const gl = this.gl;
    const uniform = (/** @type {string} */ name) => gl.getUniformLocation(program, name);
    gl.useProgram(program);
    const { right, up, forward, eye } = camera;
    for (const [name, { x, y, z }] of Object.entries({ sun: SUN, right, up, forward })) {
      gl.uniform3f(uniform(name), x, y, z);
    }
    gl.uniform3f(uniform("eye"), eye.x % PATTERN_M, eye.y % PATTERN_M, eye.z % PATTERN_M);
    gl.uniform2f(uniform("halfView"), camera.halfWidth, camera.halfHeight);
    gl.uniform1f(uniform("farM"), this.farM);
    gl.uniform1f(uniform("timeS"), performance.now() / 1000);
    gl.uniformMatrix4fv(uniform("toShadow"), false, shadowMatrix(camera));
    return uniform;
  }

  /** @param {Batch} batch @param {Camera} camera */
  #drawBatch(batch, camera) {
    for (const [mesh, instance] of batch) {
      if (instance instanceof Float32Array) mesh.drawPacked(instance);
      else mesh.add(instance, camera.eye);
    }
    for (const mesh of new Set(batch.map(([mesh]) => mesh))) mesh.draw();
  }
}
