// The playground's shaders. Positions are relative to the eye, so that they stay exact far from the origin.

const COMMON = `#version 300 es
precision highp float;
uniform vec3 sun;
uniform vec3 right;
uniform vec3 up;
uniform vec3 forward;
uniform vec2 halfView;
uniform float farM;
// The eye's position, modulo a multiple of the grid.
uniform vec3 eye;
uniform float timeS;

vec3 sky(vec3 way) {
  float towardsSun = max(dot(way, sun), 0.0);
  vec3 horizon = mix(vec3(0.76, 0.87, 0.95), vec3(1.0, 0.9, 0.76), towardsSun * towardsSun);
  float height = clamp(way.y + 0.08, 0.0, 1.0);
  return mix(horizon, vec3(0.2, 0.47, 0.88), 1.0 - exp(-4.5 * height * sqrt(height) - 1.2 * height));
}

float fog(float distanceM) {
  float share = min(distanceM / farM, 1.0);
  return 0.2 * share + 0.8 * smoothstep(0.55, 1.0, share);
}
`;

const INSTANCED = `${COMMON}
uniform mat4 toShadow;
layout(location = 0) in vec3 corner;
layout(location = 1) in vec3 cornerNormal;
// Its alpha is how much of the instance's colour is mixed in.
layout(location = 2) in vec4 cornerColour;
// How far it moves forwards with a stride.
layout(location = 3) in float swing;
layout(location = 4) in vec3 offset;
layout(location = 5) in vec4 rotation;
layout(location = 6) in vec3 scale;
layout(location = 7) in vec4 instanceColour;
layout(location = 8) in float stride;

vec3 turn(vec3 v) {
  return v + 2.0 * cross(rotation.xyz, cross(rotation.xyz, v) + rotation.w * v);
}

vec3 place() {
  float reach = swing * stride;
  return offset + turn((corner + vec3(0.0, 0.3 * reach * reach, reach)) * scale);
}
`;

const SURFACE_VERTEX = `${INSTANCED}
out vec3 position;
out vec3 normal;
out vec4 colour;
out vec3 inShadowMap;

void main() {
  position = place();
  normal = normalize(turn(cornerNormal / scale));
  colour = vec4(mix(cornerColour.rgb, instanceColour.rgb, cornerColour.a), instanceColour.a);
  // The step along the normal keeps a surface out of its own shadow.
  inShadowMap = (toShadow * vec4(position + 0.06 * normal, 1.0)).xyz * 0.5 + 0.5;
  float depthM = dot(position, forward);
  const float NEAR_M = 0.15;
  gl_Position = vec4(vec2(dot(position, right), dot(position, up)) / halfView, depthM - 2.0 * NEAR_M, depthM);
}
`;

const SURFACE_INPUTS = `${COMMON}
in vec3 position;
in vec3 normal;
in vec4 colour;
in vec3 inShadowMap;
out vec4 pixel;
`;

/** Opaque surfaces. The colour's alpha is the strength of the grid that is drawn on them. */
export const SOLID = [
  SURFACE_VERTEX,
  `${SURFACE_INPUTS}
uniform highp sampler2DShadow shadowMap;

void main() {
  float distanceM = length(position);
  vec3 way = position / distanceM;
  // Levels are solid from both sides.
  vec3 facing = gl_FrontFacing ? normal : -normal;
  vec2 fromCentre = abs(inShadowMap.xy - 0.5);
  float beyondMap = smoothstep(0.42, 0.5, max(fromCentre.x, fromCentre.y));
  float lit = max(texture(shadowMap, inShadowMap), beyondMap) * max(dot(facing, sun), 0.0);
  vec3 ambient = mix(vec3(0.38, 0.38, 0.32), vec3(0.38, 0.46, 0.62), facing.y * 0.5 + 0.5);

  vec2 cell = (position.xz + eye.xz) / 4.0;
  vec2 toLine = abs(fract(cell + 0.5) - 0.5) / max(fwidth(cell), 1e-5);
  float line = (1.0 - min(min(toLine.x, toLine.y), 1.0)) * max(1.0 - distanceM / 70.0, 0.0);
  vec3 paint = colour.rgb + line * colour.a * max(facing.y, 0.0);

  vec3 shaded = sqrt(paint * paint * (ambient + vec3(1.05, 0.9, 0.66) * lit));
  pixel = vec4(mix(shaded, sky(way), fog(distanceM)), 1.0);
}
`,
];

/** Water, and the server's position. They are clearest where one looks straight at them. */
export const TRANSLUCENT = [
  SURFACE_VERTEX,
  `${SURFACE_INPUTS}
uniform float ripple;

void main() {
  vec3 way = normalize(position);
  vec2 at = position.xz + eye.xz;
  const float WAVES = 1.5707963;
  vec2 waves = sin(WAVES * (at + at.yx * vec2(0.5, -0.25)) + timeS * vec2(1.1, 1.4)) + 0.5 * sin(WAVES * 3.0 * at.yx - timeS * 2.0);
  vec3 facing = normalize(normal + ripple * vec3(waves.x, 0.0, waves.y));
  vec3 mirrored = reflect(way, facing);
  float grazing = pow(1.0 - abs(dot(way, facing)), 2.0);
  vec3 gleam = ripple > 0.0 ? sky(mirrored) + pow(max(dot(mirrored, sun), 0.0), 120.0) : colour.rgb * 1.2;
  vec3 shaded = mix(colour.rgb, gleam, 0.6 * grazing);
  pixel = vec4(mix(shaded, sky(way), fog(length(position))), mix(colour.a, 1.0, grazing));
}
`,
];

export const SHADOW = [
  `${INSTANCED}
void main() {
  gl_Position = toShadow * vec4(place(), 1.0);
}
`,
  `${COMMON}
void main() {}
`,
];

/** One triangle that covers the screen, behind everything. */
export const SKY = [
  `${COMMON}
out vec3 ray;

void main() {
  vec2 onScreen = vec2(gl_VertexID & 1, gl_VertexID >> 1) * 4.0 - 1.0;
  ray = forward + right * onScreen.x * halfView.x + up * onScreen.y * halfView.y;
  gl_Position = vec4(onScreen, 1.0, 1.0);
}
`,
  `${COMMON}
in vec3 ray;
out vec4 pixel;

void main() {
  vec3 way = normalize(ray);
  vec2 overhead = way.xz / (max(way.y, 0.0) + 0.12) + timeS * 0.01;
  vec2 bent = overhead + 0.45 * sin(overhead.yx * vec2(2.3, 1.9)) + 0.14 * sin(overhead.yx * 6.1);
  float cloud = smoothstep(0.35, 1.0, sin(bent.x * 1.3) * sin(bent.y * 1.7 + 1.0)) * smoothstep(0.03, 0.25, way.y);
  float towardsSun = max(dot(way, sun), 0.0);
  vec3 glow = vec3(1.0, 0.9, 0.7) * (0.3 * pow(towardsSun, 60.0) + smoothstep(0.9992, 0.9996, towardsSun));
  pixel = vec4(mix(sky(way), vec3(1.0, 0.98, 0.95), 0.6 * cloud) + glow, 1.0);
}
`,
];
