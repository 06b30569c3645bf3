// The annotation page. Every change goes into the browser's storage, and stays until it is saved.
// Looking through the frames changes nothing: the frame is chosen by a step of its own.
import { $, address, ask, fromTemplate, latest, load, pause, spaced, store, stored, write } from "./common.js";

const FIELDS = ["time_s", "category", "description", "advice"];
const scrubber = $("#scrubber"), radios = [...document.getElementsByName("category")];
let bank = "", by = null, list = [], record = null, lastId = null;
let chosen = null, looked = false, playing = false; // The chosen frame's time, and whether any other was seen.
let turns = Promise.resolve(), waiting = 0, saving = false;

const draftKey = () => [bank, record.id, ...(by ? [by] : [])];
const moment = () => Number(scrubber.value);
const seconds = (time_s) => `${time_s.toFixed(2)} s`;
const entered = () => ({
  time_s: chosen,
  category: radios.find((it) => it.checked)?.value,
  description: $("#description").value,
  advice: $("#advice").value,
});

function nearest(time_s) {
  const gaps = record.times.map((it) => Math.abs(it - time_s));
  return gaps.indexOf(Math.min(...gaps));
}

// Saving and loading take turns. Meanwhile nothing can be edited, since the record on show is on its way out.
function inTurn(job) {
  [playing, $("#work").inert] = [false, true];
  waiting += 1;
  return (turns = turns.then(async () => {
    const focus = await job().catch((error) => write($("#fault"), `${error.message}. What you typed is kept.`));
    if (--waiting) return;
    [saving, $("#work").inert] = [false, false];
    if (record) (focus ?? scrubber).focus({ preventScroll: !focus });
  }));
}

const showFrame = latest(async () => {
  if (!record) return;
  const { id, cameras } = record, images = $("#pictures").querySelectorAll("img");
  const shown = await Promise.all(cameras.map((camera, place) => load(images[place], address("picture", { record: id, moment: moment(), camera }))));
  if (shown.includes(false) && record?.id === id) write($("#fault"), "A frame could not be loaded.");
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
  const draft = record && stored(draftKey());
  $("#status").hidden = !draft && !record?.own;
  $("#status").className = `pill ${draft ? "wary" : "success"}`;
  write($("#status"), draft ? "not saved" : "described");
  if (!record) return;
  const { times, own } = record;
  write($("#clock"), seconds(times[moment()]));
  write($("#frame"), `frame ${moment() + 1} of ${times.length}`);
  write($("#chosen span"), chosen !== null && `Chosen: ${seconds(chosen)}`);
  write($("#stored"), own && `Saved: ${seconds(own.time_s)}`);
  $("#choose").disabled = chosen === times[moment()];
  $("#chosen").hidden = chosen === null;
  $("#stored").hidden = !own;
  $("#discard").hidden = !draft;
  for (const [mark, time_s] of [[$("#saved-mark"), own?.time_s ?? null], [$("#chosen-mark"), chosen]]) {
    mark.hidden = time_s === null;
    mark.style.left = `${(100 * nearest(time_s)) / Math.max(times.length - 1, 1)}%`;
  }
}

function changed() {
  const now = entered(), text = (it) => String(it ?? "");
  store(draftKey(), FIELDS.some((name) => text(now[name]) !== text(record.own?.[name])) ? now : null);
  write($("#unsaved"), "");
  showStatus();
}

function choose() {
  [chosen, playing] = [record.times[moment()], false];
  changed();
}

function seek(to) {
  [scrubber.value, looked] = [to, true];
  write($("#unsaved"), "");
  showStatus();
  return showFrame();
}

async function play() {
  if (!(playing = !playing)) return;
  if (scrubber.value === scrubber.max) seek(0);
  for (const { times } = record; playing && moment() < times.length - 1; ) {
    const at = moment();
    await pause(Math.min(1000 * (times[at + 1] - times[at]), 500));
    if (playing) await seek(at + 1);
  }
  playing = false;
}

function present(found) {
  [record, looked] = [found, false];
  $("#work").hidden = !record;
  $("#idle").hidden = Boolean(record);
  for (const old of ["#fault", "#unsaved", "#unfound"]) write($(old), "");
  write($("#facts"), bank);
  if (!record) return showStatus();
  const { task, seed, episode, attempt, times, cameras, others } = record;
  const place = `Failure ${list.findIndex((it) => it.id === record.id) + 1}`;
  const facts = [place, task, seed === null ? episode : `seed ${seed}`, attempt !== null && `attempt ${attempt + 1}`];
  write($("#facts"), facts.filter(Boolean).join(" · "));
  write($("#instruction"), record.instruction || task || "No instruction was recorded");
  write($("#note"), record.note);
  $("#finder").hidden = !record.missing;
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
  const start = stored(draftKey()) ?? record.own ?? {};
  scrubber.max = times.length - 1;
  scrubber.value = nearest(start.time_s ?? 0);
  chosen = times.includes(start.time_s) ? start.time_s : null;
  $("#description").value = start.description ?? "";
  $("#advice").value = start.advice ?? "";
  for (const radio of radios) radio.checked = radio.value === start.category;
  scrollTo(0, 0);
  showStatus();
  showFrame();
  showReading();
}

// `pick` gives a record's id from the current one's place in the list, or nothing.
async function move(pick) {
  const given = await ask(address("records", by === null ? {} : { by }));
  ({ bank, by, records: list } = given);
  if (document.activeElement !== $("#by")) $("#by").value = by;
  const done = list.filter((it) => it.done).length;
  write($("#count"), `${done} of ${list.length} described`);
  Object.assign($("#progress"), { max: list.length || 1, value: done });
  const id = pick(list.findIndex((it) => it.id === lastId));
  lastId = id ?? lastId; // Also if it is damaged, so that the next step passes it.
  try {
    present(id ? await ask(address("record", { record: id, by })) : null);
  } catch (error) {
    present(null);
    $("#idle").hidden = true;
    throw error;
  }
}

const undescribed = (at) => [...list.slice(at + 1), ...list.slice(0, at + 1)].find((it) => !it.done)?.id;
const step = (way) => inTurn(() => move((at) => list.at((at + (way < 0 && !$("#idle").hidden ? 0 : way)) % list.length)?.id));

// The reason goes above the field that it is about, so that both are in view.
function refuse(why, field) {
  write($("#unsaved"), `Not saved: ${why}.`);
  (field.closest(".field, fieldset") ?? field).before($("#unsaved"));
  $("#unsaved").scrollIntoView({ block: "nearest" });
  return field;
}

function save() {
  const given = entered(), key = draftKey(), { id, times } = record;
  const missing = [["description", "#description"], ["advice", "#advice"], ["category", "[name=category]"]]
    .find(([name]) => !given[name]?.trim());
  if (chosen === null) return refuse("no frame is chosen. Find it, and press M", scrubber).focus();
  if (chosen !== times[moment()]) return refuse("the frame on show is not the chosen one. M chooses it, and G goes back", scrubber).focus();
  if (missing) return refuse(`the ${missing[0]} is missing`, $(missing[1])).focus();
  saving = true;
  inTurn(async () => {
    const reply = await ask("save", { record: id, by, ...given }).catch((error) => error);
    if (reply instanceof Error) return refuse(`${reply.message}. What you typed is kept`, $("#advice"));
    write($("#saved"), reply.has_slot ? "The last one was saved." : "The last one was saved with no slot, since its actions are not known.");
    store(key, null);
    record.own = given;
    showStatus();
    await move(undescribed);
  });
}

function find() {
  const asked = { record: record.id, path: $("#moved").value };
  inTurn(async () => {
    const reply = await ask("relocate", asked).catch((error) => error);
    if (!(reply instanceof Error)) return move(() => asked.record);
    write($("#unfound"), `${reply.message}.`);
    return $("#moved");
  });
}

function onEnter(target, framing) {
  if (framing) (looked && choose(), $("#description").focus());
  else if (target.id === "description") $("#advice").focus();
  else if (target.id === "advice") (radios.find((it) => it.checked) ?? radios[0]).focus();
  else if (target.id === "moved") find();
  else if (radios.includes(target)) save();
  else return false;
  return true;
}

// Gives whether the key was one of ours.
function onKey({ key, target, repeat, shiftKey, altKey, ctrlKey, metaKey, isComposing }) {
  const typing = target.matches("textarea, [type=text]"), framing = target === scrubber || target === document.body;
  const radio = /^\d$/.test(key) && radios[key - 1], frames = { ArrowLeft: -1, ArrowRight: 1 }[key];
  const editable = record && !waiting;
  if (isComposing || altKey || target.id === "by") return false;
  if (key === "Enter" && editable) return repeat || (ctrlKey || metaKey ? (save(), true) : onEnter(target, framing));
  if (ctrlKey || metaKey || saving) return false;
  if (key === "Escape") scrubber.focus();
  else if (typing) return false;
  else if (/^[np]$/i.test(key)) step(/n/i.test(key) ? 1 : -1);
  else if (!editable) return false;
  else if (/^o$/i.test(key)) $("#others").open = !$("#others").open;
  else if (/^m$/i.test(key)) choose();
  else if (/^g$/i.test(key)) chosen === null || seek(nearest(chosen));
  else if (key === " " && framing) play();
  else if (frames && framing) (playing = false), seek(moment() + frames * (shiftKey ? 10 : 1));
  else if (radio) (radio.checked = true), framing || radio.focus(), changed();
  else return false;
  return true;
}

addEventListener("keydown", (event) => onKey(event) && event.preventDefault());
scrubber.addEventListener("input", () => seek(scrubber.value));
$("#form").addEventListener("input", changed);
$("#form").addEventListener("focusin", () => looked && chosen === null && choose());
$("#advice").addEventListener("input", showReading);
$("#by").addEventListener("change", () => {
  sessionStorage.setItem(location.pathname, (by = $("#by").value.trim()));
  lastId = null;
  inTurn(() => move(undescribed));
});
for (const [id, act] of Object.entries({
  save,
  find,
  choose: () => (choose(), scrubber.focus()),
  chosen: () => seek(nearest(chosen)),
  stored: () => seek(nearest(record.own.time_s)),
  discard: () => (store(draftKey(), null), present(record), scrubber.focus()),
  previous: () => step(-1),
  next: () => step(1),
})) $(`#${id}`).addEventListener("click", act);

by = sessionStorage.getItem(location.pathname);
for (;; await pause(1000)) {
  await turns;
  if (!record) await inTurn(() => move(undescribed));
}
