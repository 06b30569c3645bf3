// The parts of the live page that only show: pictures, scores and trials.
import { $, address, latest, load, reconcile, spaced, write } from "./common.js";

const keyframes = [];
const USUAL = /^(colou?r|rgb|image.*|compressed)?$/;

// Each topic without the words that every camera's has, if that still tells them apart.
function cameraNames(topics) {
  const names = topics.map((it) => it.split("/").filter((word) => !USUAL.test(word)).join(" "));
  return names.every(Boolean) && new Set(names).size === names.length ? names : topics;
}

// One picture at a time, whatever the number of cameras.
const fetchPictures = latest(async () => {
  for (const [image, name] of keyframes.splice(0)) image.hidden = !(await load(image, address("picture", { name })));
  for (const [name, tile] of [...$("#pictures").known]) {
    const { serial, takenAt } = tile.newest;
    if (document.hidden || !serial || serial === tile.serial) continue;
    tile.serial = serial;
    tile.broken = !(await load($("img", tile), address("picture", { name, serial })));
    if (!tile.broken) tile.takenAt = takenAt;
  }
});

// A tile's age is that of the picture on show, so it grows whichever link has failed.
export function showPictures({ pictures, stale_s, heard }, heardAt, ended) {
  $("#blind").hidden = pictures.length > 0 || !heard;
  const topics = pictures.map((it) => it.topic), names = cameraNames(topics);
  reconcile($("#pictures"), topics, "#tile").forEach((tile, place) => {
    const { topic, overlay, serial, age_s } = pictures[place];
    tile.newest = { serial, takenAt: heardAt - 1000 * age_s };
    const age = (performance.now() - tile.takenAt) / 1000, stale = tile.broken || !(age <= stale_s);
    const why = Number.isNaN(age) ? "No picture yet" : `${ended ? "Not live" : "Stale"}: ${Math.floor(age)} s old`;
    write($("figcaption", tile), overlay ? "Now, blended with the first attempt's scene" : names[place]);
    tile.title = topic;
    write($(".age", tile), stale && (tile.broken && !ended ? "The picture cannot be shown" : why));
    tile.classList.toggle("stale", stale);
    tile.classList.toggle("overlay", overlay);
  });
  fetchPictures();
}

export function showScores(all) {
  const signals = all.filter((it) => it.scores.some((score) => score !== null));
  $("#signals").hidden = !signals.length;
  reconcile($("#scores"), signals.map((it) => it.name), "#score").forEach((plot, place) => {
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

export function showRuns({ runs: oldestFirst, tally, calibration, instruction: heading }) {
  const runs = oldestFirst.toReversed();
  $("#history").hidden = !runs.length;
  write($("#tally"), tally);
  write($("#calibration"), calibration);
  reconcile($("#runs"), runs.map((it) => it.id), "#run").forEach((section, place) => {
    const { id, title, instruction, outcome, note, report, attempts } = runs[place];
    write($("b", section), title);
    write($(".pill", section), outcome);
    $(".pill", section).className = `pill ${outcome}`;
    $("a", section).hidden = !report;
    $("a", section).href = `reports/${encodeURIComponent(id)}/report.html`;
    write($(".instruction", section), instruction !== (runs[place - 1]?.instruction ?? heading) && instruction);
    write($(".note", section), note);
    showAttempts($(".attempts", section), attempts.toReversed());
  });
}

function showAttempts(parent, attempts) {
  reconcile(parent, attempts.map((it) => it.id), "#attempt").forEach((entry, place) => {
    const { id, number, outcome, slots, scene_changed, reason, alarm, failure, edited, keyframe } = attempts[place];
    const said = edited ?? failure;
    const facts = [
      failure && `${spaced(failure.category)} at ${failure.time_s.toFixed(1)} s`,
      slots && `retried with ${slots} earlier failure${slots > 1 ? "s" : ""}`,
      scene_changed && "the scene differed",
    ];
    write($("b", entry), `Attempt ${number}`);
    write($(".outcome", entry), outcome);
    $(".outcome", entry).className = `outcome soft ${outcome}`;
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
