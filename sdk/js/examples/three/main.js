// Draws the level and everyone in sight with three.js. WASD walks, and the space bar jumps.

import * as THREE from "three";
import { Session } from "throng-client";

addEventListener("error", (event) => document.body.replaceChildren(event.message));

// A real game gets its ticket from its own backend. This one takes it from the URL, after the #.
const session = await Session.join(location.hash.slice(1));

const renderer = new THREE.WebGLRenderer();
renderer.setSize(innerWidth, innerHeight);
document.body.append(renderer.domElement);
const camera = new THREE.PerspectiveCamera(60, innerWidth / innerHeight, 0.1, 500);
const ground = new THREE.Mesh(new THREE.BufferGeometry(), new THREE.MeshNormalMaterial());
const figure = new THREE.CylinderGeometry(0.35, 0.35, 1.8).translate(0, 0.9, 0);
const crowd = new THREE.InstancedMesh(figure, new THREE.MeshBasicMaterial({ color: "orange" }), 1024);
crowd.frustumCulled = false;
const scene = new THREE.Scene().add(ground, crowd);

const held = new Set();
addEventListener("keydown", (event) => held.add(event.code));
addEventListener("keyup", (event) => held.delete(event.code));

function showLevel() {
  const within = { min: { x: -100, y: -1000, z: -100 }, max: { x: 100, y: 1000, z: 100 } };
  const corners = new Float32Array(session.level().triangles(within));
  ground.geometry = new THREE.BufferGeometry().setAttribute("position", new THREE.BufferAttribute(corners, 3));
  ground.geometry.computeVertexNormals();
}

renderer.setAnimationLoop(() => {
  const direction = { x: held.has("KeyD") - held.has("KeyA"), z: held.has("KeyS") - held.has("KeyW") };
  session.update({ direction, jump: held.has("Space") });
  for (const event of session.events()) {
    if (event.type === "levelChanged") showLevel();
    if (event.type === "disconnected") document.body.textContent = event.message;
  }
  const own = session.ownPose();
  if (!own) return;
  const poses = [own, ...session.proxies()];
  for (const [index, { feet }] of poses.entries()) {
    crowd.setMatrixAt(index, new THREE.Matrix4().makeTranslation(feet.x, feet.y, feet.z));
  }
  crowd.count = poses.length;
  crowd.instanceMatrix.needsUpdate = true;
  camera.position.set(own.feet.x, own.feet.y + 6, own.feet.z + 10);
  camera.lookAt(own.feet.x, own.feet.y + 1, own.feet.z);
  renderer.render(scene, camera);
  document.title = `${poses.length - 1} in sight, at z = ${own.feet.z.toFixed(1)}`;
});
