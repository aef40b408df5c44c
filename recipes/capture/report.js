"use strict";
const byId = (id) => document.getElementById(id);
const scene = JSON.parse(byId("scene").textContent);
const joints = new Float32Array(Uint8Array.from(atob(scene.joints), (c) => c.charCodeAt(0)).buffer);
const frames = joints.length / scene.count / 3;
const joint = (frame, j) => Array.from(joints.subarray(3 * (frame * scene.count + j), 3 * (frame * scene.count + j + 1)));
const COLOURS = { left: "#1e6edc", right: "#d73c32", other: "#3c3c46", grid: "#dcdcd8", path: "#b9b9be", bad: "#b3261e" };

const path = [];
for (let frame = 0; frame < frames; frame += Math.ceil(frames / 1000)) path.push([...joint(frame, 1).slice(0, 2), 0]);
const everything = [...path, ...scene.cameras.map((camera) => camera.centre)];
const ends = [Math.min, Math.max].map((end) => [0, 1].map((axis) => end(...everything.map((point) => point[axis]))));
const middle = [(ends[0][0] + ends[1][0]) / 2, (ends[0][1] + ends[1][1]) / 2, 0.6];
const reach = 1 + Math.max(...everything.map((point) => Math.hypot(...point.map((x, axis) => x - middle[axis]))));

// Each canvas is an orthographic view that turns about a target.
function viewer(id, view) {
  const canvas = byId(id), pen = canvas.getContext("2d");
  canvas.onpointerdown = (event) => canvas.setPointerCapture(event.pointerId);
  canvas.onpointermove = (event) => {
    if (!event.buttons) return;
    view.turn += event.movementX / 150;
    view.tilt = Math.max(0, Math.min(Math.PI / 2, view.tilt + event.movementY / 150));
  };
  canvas.onwheel = (event) => {
    event.preventDefault();
    view.radius = Math.max(0.3, Math.min(60, view.radius * Math.exp(event.deltaY / 800)));
  };
  function toScreen(point) {
    const [x, y, z] = point.map((value, axis) => value - view.target[axis]), half = canvas.width / 2;
    const across = x * Math.cos(view.turn) - y * Math.sin(view.turn), away = x * Math.sin(view.turn) + y * Math.cos(view.turn);
    return [half + (half / view.radius) * across, half - (half / view.radius) * (z * Math.cos(view.tilt) + away * Math.sin(view.tilt))];
  }
  function line(points, colour, width) {
    Object.assign(pen, { strokeStyle: colour, lineWidth: width, lineCap: "round", lineJoin: "round" });
    pen.beginPath();
    points.forEach((point) => pen.lineTo(...toScreen(point)));
    pen.stroke();
  }
  return (frame, target) => {
    view.target = target;
    pen.clearRect(0, 0, canvas.width, canvas.height);
    const side = Math.min(60, Math.ceil(view.radius + 1)), [x, y] = target.map(Math.round);
    for (let i = -side; i <= side; i++) {
      line([[x + i, y - side, 0], [x + i, y + side, 0]], COLOURS.grid, 2);
      line([[x - side, y + i, 0], [x + side, y + i, 0]], COLOURS.grid, 2);
    }
    if (view.cameras) line(path, COLOURS.path, 3);
    for (const { name, bad, centre, corners } of view.cameras ? scene.cameras : []) {
      const colour = bad ? COLOURS.bad : COLOURS.other, [left, top] = toScreen(centre);
      line([centre, [centre[0], centre[1], 0]], COLOURS.path, 2);
      corners.forEach((corner, i) => line([centre, corner, corners[(i + 1) % 4]], colour, 2));
      Object.assign(pen, { font: "26px system-ui, sans-serif", textAlign: "center", fillStyle: colour });
      pen.fillText(name, left, top - 26, 260);
    }
    for (const [a, b] of scene.bones) {
      if (!view.cameras) line([a, b].map((j) => [...joint(frame, j).slice(0, 2), 0]), COLOURS.grid, 8);
    }
    for (const [a, b, which] of scene.bones) line([joint(frame, a), joint(frame, b)], COLOURS[which] ?? COLOURS.other, view.cameras ? 4 : 9);
  };
}

const drawPlayer = viewer("player", { turn: 0.5, tilt: 0.25, radius: 1.25 });
const drawLayout = viewer("layout", { turn: 0, tilt: 0.8, radius: reach, cameras: true });
let playing = !matchMedia("(prefers-reduced-motion: reduce)").matches, position = 0, last = null;
const seek = (frame) => ([playing, position] = [false, Math.max(0, Math.min(frames - 1, frame))]);
byId("frame").max = frames - 1;
byId("frame").oninput = (event) => seek(Number(event.target.value));
byId("play").onclick = () => (playing = !playing);
for (const chart of document.querySelectorAll("svg")) {
  chart.onclick = (event) => seek(((event.clientX - chart.getBoundingClientRect().left) / chart.clientWidth) * frames);
}

function draw(now) {
  if (playing) position = (position + ((now - (last ?? now)) / 1000) * scene.fps) % frames;
  last = now;
  const frame = Math.floor(position), [x, y, z] = joint(frame, 1);
  drawPlayer(frame, [x, y, Math.max(0.85, z - 0.3)]);
  drawLayout(frame, middle);
  byId("frame").value = frame;
  byId("play").textContent = playing ? "Pause" : "Play";
  byId("time").textContent = (frame / scene.fps).toFixed(2) + " s";
  for (const cursor of document.querySelectorAll("svg line")) cursor.setAttribute("transform", `translate(${(1000 * (frame + 0.5)) / frames})`);
  requestAnimationFrame(draw);
}
requestAnimationFrame(draw);
