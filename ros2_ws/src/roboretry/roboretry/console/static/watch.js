// The parts of the live page that only show: pictures, scores and attempts.
import { $, address, fromTemplate, latest, load, spaced, write } from "./common.js";

const tiles = new Map(), entries = new Map(), keyframes = [];

// Keeps one element for each key, in the keys' order, and gives them.
function reconcile(parent, known, keys, template) {
  for (const [key, element] of known) {
    if (!keys.includes(key)) known.delete(key), element.remove();
  }
  return keys.map((key, place) => {
    if (!known.has(key)) known.set(key, fromTemplate(template));
    if (parent.children[place] !== known.get(key)) parent.insertBefore(known.get(key), parent.children[place]);
    return known.get(key);
  });
}

// One picture at a time, whatever the number of cameras.
const fetchPictures = latest(async () => {
  for (const [image, name] of keyframes.splice(0)) image.hidden = !(await load(image, address("picture", { name })));
  for (const [name, tile] of [...tiles]) {
    const { serial, takenAt } = tile.newest;
    if (document.hidden || !serial || serial === tile.serial) continue;
    tile.serial = serial;
    tile.broken = !(await load($("img", tile), address("picture", { name, serial })));
    if (!tile.broken) tile.takenAt = takenAt;
  }
});

// A tile's age is that of the picture on show, so it grows whichever link has failed.
export function showPictures({ pictures, stale_s }, heardAt) {
  $("#blind").hidden = pictures.length > 0;
  reconcile($("#pictures"), tiles, pictures.map((it) => it.topic), "#tile").forEach((tile, place) => {
    const { topic, overlay, serial, age_s } = pictures[place];
    tile.newest = { serial, takenAt: heardAt - 1000 * age_s };
    const age = (performance.now() - tile.takenAt) / 1000, stale = tile.broken || !(age <= stale_s);
    const why = Number.isNaN(age) ? "No picture yet" : `Stale: ${Math.floor(age)} s old`;
    write($("figcaption", tile), overlay ? "Now, blended with the first attempt's scene" : topic);
    write($(".age", tile), stale && (tile.broken ? "The picture cannot be shown" : why));
    tile.classList.toggle("stale", stale);
    tile.classList.toggle("overlay", overlay);
  });
  fetchPictures();
}

const plots = new Map();

export function showScores(all) {
  const signals = all.filter((it) => it.scores.some((score) => score !== null));
  $("#signals").hidden = !signals.length;
  reconcile($("#scores"), plots, signals.map((it) => it.name), "#score").forEach((plot, place) => {
    const { name, scores, threshold, alarm } = signals[place];
    const known = [0, ...scores, threshold].filter((it) => it !== null);
    const low = Math.min(...known), span = Math.max(...known) - low || 1;
    const y = (value) => 92 - (84 * (value - low)) / span;
    const x = (step) => (100 * step) / Math.max(scores.length - 1, 40);
    const figure = (value) => value?.toFixed(2) ?? "none";
    plot.className = alarm ? "failure" : "";
    write($("b", plot), spaced(name));
    write($("span", plot), alarm ? "alarm" : `${figure(scores.at(-1))} / ${figure(threshold)}`);
    $("polyline", plot).setAttribute("points", scores.flatMap((it, step) => (it === null ? [] : [x(step), y(it)])).join(" "));
    for (const end of ["y1", "y2"]) $("line", plot).setAttribute(end, threshold === null ? -9 : y(threshold));
  });
}

export function showAttempts(oldestFirst) {
  const attempts = oldestFirst.toReversed();
  $("#history").hidden = !attempts.length;
  reconcile($("#attempts"), entries, attempts.map((it) => it.id), "#attempt").forEach((entry, place) => {
    const { id, number, outcome, slots, scene_changed, reason, alarm, failure, edited, keyframe } = attempts[place];
    const said = edited ?? failure;
    const facts = [
      failure && `${spaced(failure.category)} at ${failure.time_s.toFixed(1)} s`,
      slots && `given ${slots} failure${slots > 1 ? "s" : ""}`,
      scene_changed && "the scene differed",
    ];
    write($("b", entry), `Attempt ${number}`);
    write($(".pill", entry), outcome);
    $(".pill", entry).className = `pill ${outcome}`;
    write($(".facts", entry), facts.filter(Boolean).join(" · "));
    write($(".reason", entry), reason);
    write($(".alarm", entry), alarm && `Alarm from ${alarm}`);
    write($(".description", entry), said?.description);
    write($(".advice", entry), said?.advice && `Advice: ${said.advice}`);
    write($(".edited", entry), edited && "In the operator's words");
    if (keyframe && !entry.pictured) keyframes.push([$("img", entry), id]);
    entry.pictured = keyframe;
  });
}
