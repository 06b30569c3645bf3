// Draws a move or a plan on the failure's picture. Points are metres in the robot's base frame.
// Where the camera's place or the tool's is not known, it is drawn as a diagram, from behind the robot.
import { $, address, write } from "./common.js";

const AXES = [["forward", [1, 0, 0]], ["left", [0, 1, 0]], ["up", [0, 0, 1]]];
const drawing = $("#drawing"), layer = $("g", drawing);
const along = (from, way, times = 1) => from.map((it, axis) => it + times * way[axis]);
const apart = (one, other) => Math.hypot(...along(one, other, -1));
let drawn = "";

function add(tag, attributes, text = "") {
  const element = layer.appendChild(document.createElementNS(drawing.namespaceURI, tag));
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
}

function arrow(places, kinds, head) {
  const tip = places.at(-1), tail = places.findLast((it) => apart(it, tip) > 0.3);
  const angle = tail && Math.atan2(tail[1] - tip[1], tail[0] - tip[0]);
  const barb = (turn) => along(tip, [Math.cos(angle + turn), Math.sin(angle + turn)], head);
  const points = [...places, ...(tail ? [barb(0.5), tip, barb(-0.5)] : [])].join(" ");
  for (const kind of kinds) add("polyline", { class: kind, points });
}

// Gives the place of a point in the whole picture, which is 100 wide. It is null behind the camera.
function camera({ projection, shape }) {
  return (point) => {
    const [x, y, depth] = [0, 4, 8].map((row) => [...point, 1].reduce((sum, it, at) => sum + it * projection[row + at], 0));
    return depth > 1e-3 ? [(100 * x) / depth, (100 * shape * y) / depth] : null;
  };
}

function diagram(path) {
  const reach = Math.max(0.03, ...path.map((it) => apart(it, path[0])));
  return (point) => {
    const [x, y, z] = along(point, path[0], -1).map((it) => (30 * it) / reach);
    return [50 - y + 0.6 * x, 42 - z - 0.5 * x];
  };
}

function draw(sketch, path, turn, placed, what) {
  if (drawn === (drawn = JSON.stringify([sketch, path, turn, what]))) return;
  const seen = placed && sketch?.projection && path.map(camera(sketch));
  const inView = seen && seen.every(Boolean) && seen.some(([x, y]) => x >= 0 && x <= 100 && y >= 0 && y <= 100 * sketch.shape);
  const place = inView ? camera(sketch) : diagram(path), height = sketch ? 100 * sketch.shape : 75;
  const image = $("image", drawing), start = place(path[0]);
  drawing.setAttribute("viewBox", `0 0 100 ${inView ? height : Math.max(height, 75)}`);
  image.setAttribute("height", height);
  image.setAttribute("opacity", sketch ? (inView ? 1 : 0.3) : 0);
  if (sketch) image.setAttribute("href", address("picture", { name: sketch.picture, attempt: sketch.attempt }));
  layer.replaceChildren();
  // The axes are as long as each other in the world, so one that points at the camera looks short.
  const nudges = AXES.map(([, way]) => along(place(along(path[0], way, 1e-4)) ?? start, start, -1));
  const scale = 20 / Math.max(...nudges.map((it) => Math.hypot(...it)));
  nudges.forEach((nudge, axis) => {
    const [x, y] = along(start, nudge, scale + 5 / (Math.hypot(...nudge) || 1));
    arrow([start, along(start, nudge, scale)], ["axis"], 1.5);
    add("text", { x: Math.min(Math.max(x, 8), 92), y: Math.min(Math.max(y, 3), height - 3) }, AXES[axis][0]);
  });
  if (turn) {
    const rim = (angle) => along(along(start, nudges[0], 0.6 * scale * Math.cos(angle)), nudges[1], 0.6 * scale * Math.sin(angle));
    arrow(Array.from({ length: 17 }, (_, at) => rim((turn * at) / 16)), ["edge", "way"], 2);
  }
  for (const kind of ["edge", "way"]) add("circle", { class: kind, cx: start[0], cy: start[1], r: 0.6 });
  arrow(path.map(place), ["edge", "way"], 2);
  write($("#legend"), inView
    ? `${what}, in yellow, on the picture of the failure. Directions are the robot's.`
    : `${what}, as a diagram from behind the robot, since its place in the picture is not known.`);
}

export function drawMove(sketch, arm, [x, y, z, turn] = [0, 0, 0, 0]) {
  const tool = sketch?.tools?.[arm], from = tool ?? [0, 0, 0];
  draw(sketch, [from, along(from, [x, y, z])], turn, Boolean(tool), "The move");
}

export function drawPlan(sketch, { path }) {
  draw(sketch, path.length ? path : [[0, 0, 0]], 0, path.length > 0, "The tool's way");
}
