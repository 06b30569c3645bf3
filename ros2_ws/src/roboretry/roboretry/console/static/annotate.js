// The annotation page. Every change goes into the browser's storage, and stays until it is saved.
import { $, address, ask, fromTemplate, latest, load, pause, spaced, write } from "./common.js";

const scrubber = $("#scrubber"), radios = [...document.getElementsByName("category")];
let bank = "", list = [], record = null, lastId = null, moving = Promise.resolve(), playing = false;

const draftKey = (id) => JSON.stringify([bank, id]);
const complain = (error) => write($("#fault"), `${error.message}. What you typed is kept.`);
const entered = () => ({
  time_s: record.times[scrubber.value],
  category: radios.find((it) => it.checked)?.value,
  description: $("#description").value,
  advice: $("#advice").value,
});

const showFrame = latest(async () => {
  if (!record) return;
  const { id, cameras, times } = record, moment = Number(scrubber.value);
  write($("#clock"), `${times[moment].toFixed(2)} s`);
  write($("#frame"), `frame ${moment + 1} of ${times.length}`);
  const images = $("#pictures").querySelectorAll("img");
  const shown = await Promise.all(cameras.map((camera, place) => load(images[place], address("picture", { record: id, moment, camera }))));
  if (shown.includes(false)) complain(new Error("a frame could not be loaded"));
});

const showReading = latest(async () => {
  const advice = $("#advice").value.trim();
  const reply = record && advice
    ? await ask("reading", { record: record.id, advice }).catch((error) => ({ reason: error.message, bad: true }))
    : {};
  write($("#reading"), reply.reason);
  $("#reading").classList.toggle("refused", Boolean(reply.bad));
});

function showStatus() {
  const draft = record && localStorage.getItem(draftKey(record.id));
  $("#status").hidden = !draft && !record?.own;
  $("#status").className = `pill ${draft ? "wary" : "success"}`;
  write($("#status"), draft ? "not saved" : "described");
}

function changed() {
  const now = entered();
  if (now.description || now.advice || now.category) localStorage.setItem(draftKey(record.id), JSON.stringify(now));
  else localStorage.removeItem(draftKey(record.id));
  showStatus();
}

function seek(moment) {
  scrubber.value = moment;
  changed();
  return showFrame();
}

async function play() {
  if (!(playing = !playing)) return;
  if (scrubber.value === scrubber.max) seek(0);
  for (const { times } = record; playing && Number(scrubber.value) < times.length - 1; ) {
    const at = Number(scrubber.value);
    await pause(Math.min(1000 * (times[at + 1] - times[at]), 500));
    if (playing) await seek(at + 1);
  }
  playing = false;
}

function present(found) {
  [record, playing] = [found, false];
  $("#work").hidden = !record;
  $("#idle").hidden = Boolean(record);
  showStatus();
  write($("#instruction"), record ? record.instruction || record.task || "No instruction was recorded" : "Nothing to describe");
  write($("#facts"), bank);
  if (!record) return;
  lastId = record.id;
  const { task, seed, episode, attempt, times, cameras, others } = record;
  const place = `Failure ${list.findIndex((it) => it.id === record.id) + 1}`;
  const facts = [place, task, seed === null ? episode : `seed ${seed}`, attempt !== null && `attempt ${attempt + 1}`];
  write($("#facts"), facts.filter(Boolean).join(" · "));
  write($("#note"), record.note);
  $("#pictures").replaceChildren(...cameras.map((camera) => {
    const tile = fromTemplate("#tile");
    write($("figcaption", tile), camera);
    return tile;
  }));
  $("#others").hidden = !others.length;
  $("#others").open = false;
  $("#accounts").replaceChildren(...others.map((said) => {
    const entry = fromTemplate("#account");
    write($("b", entry), `${spaced(said.source)} ${said.by}`);
    write($("span", entry), `${spaced(said.category)} at ${said.time_s.toFixed(1)} s`);
    write($(".description", entry), said.description);
    write($(".advice", entry), said.advice);
    return entry;
  }));
  const start = JSON.parse(localStorage.getItem(draftKey(record.id))) ?? record.own ?? {};
  const gaps = times.map((it) => Math.abs(it - (start.time_s ?? 0)));
  scrubber.max = times.length - 1;
  scrubber.value = gaps.indexOf(Math.min(...gaps));
  $("#description").value = start.description ?? "";
  $("#advice").value = start.advice ?? "";
  for (const radio of radios) radio.checked = radio.value === start.category;
  scrubber.focus();
  showFrame();
  showReading();
}

// `choose` gives a record's id from the current one's place in the list, or nothing. Moves take
// turns, so that no key is lost to one that is under way.
const go = (choose) => (moving = moving.then(() => move(choose)));

async function move(choose) {
  try {
    ({ bank, records: list } = await ask("records"));
    const done = list.filter((it) => it.done).length;
    write($("#count"), `${done} of ${list.length} described`);
    Object.assign($("#progress"), { max: list.length || 1, value: done });
    const id = choose(list.findIndex((it) => it.id === lastId));
    if (id) write($("#instruction"), "Loading");
    const found = id ? await ask(address("record", { record: id })).catch((error) => {
      lastId = id; // So that the next step passes a damaged record.
      present(null);
      $("#idle").hidden = true;
      throw error;
    }) : null;
    write($("#fault"), "");
    present(found);
  } catch (error) {
    complain(error);
  }
}

const undescribed = (at) => [...list.slice(at + 1), ...list.slice(0, at + 1)].find((it) => !it.done)?.id;
const step = (by) => go((at) => list.at((at + (record || by > 0 ? by : 0)) % list.length)?.id);

async function save() {
  playing = false;
  changed();
  const { id } = record, given = entered();
  const missing = [["description", "#description"], ["advice", "#advice"], ["category", "[name=category]"]]
    .find(([name]) => !given[name]?.trim());
  if (missing) {
    $(missing[1]).focus();
    return complain(new Error(`the ${missing[0]} is missing`));
  }
  try {
    const { has_slot } = await ask("save", { record: id, ...given });
    write($("#saved"), has_slot ? "The last one was saved." : "The last one was saved with no slot, since its actions are not known.");
  } catch (error) {
    return complain(error);
  }
  const draft = localStorage.getItem(draftKey(id));
  if (draft && draft !== JSON.stringify(given)) return; // More was typed meanwhile.
  localStorage.removeItem(draftKey(id));
  if (record?.id === id) await go(undescribed);
}

function onEnter(target) {
  if (target === scrubber || target === document.body) $("#description").focus();
  else if (target.id === "description") $("#advice").focus();
  else if (target.id === "advice") (radios.find((it) => it.checked) ?? radios[0]).focus();
  else if (radios.includes(target)) save();
  else return false;
  playing = false;
  return true;
}

// Gives whether the key was one of ours.
function onKey({ key, target, shiftKey, altKey, ctrlKey, metaKey, isComposing }) {
  const typing = target.tagName === "TEXTAREA", framing = target === scrubber || target === document.body;
  const radio = /^\d$/.test(key) && radios[key - 1], frames = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (isComposing || altKey) return false;
  if (key === "Enter" && record) return ctrlKey || metaKey ? (save(), true) : onEnter(target);
  if (ctrlKey || metaKey) return false;
  if (key === "Escape") scrubber.focus();
  else if (typing) return false;
  else if (/^[np]$/i.test(key)) step(/n/i.test(key) ? 1 : -1);
  else if (!record) return false;
  else if (/^o$/i.test(key)) $("#others").open = !$("#others").open;
  else if (key === " " && framing) play();
  else if (frames && framing) (playing = false), seek(Number(scrubber.value) + frames * (shiftKey ? 10 : 1));
  else if (radio) (radio.checked = true), framing || radio.focus(), changed();
  else return false;
  return true;
}

addEventListener("keydown", (event) => onKey(event) && event.preventDefault());
scrubber.addEventListener("input", () => seek(scrubber.value));
$("#form").addEventListener("input", changed);
$("#advice").addEventListener("input", showReading);
$("#save").addEventListener("click", save);
$("#previous").addEventListener("click", () => step(-1));
$("#next").addEventListener("click", () => step(1));

for (;; await pause(1000)) {
  await moving;
  if (!record) await go(undescribed);
}
