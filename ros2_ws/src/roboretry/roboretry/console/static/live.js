// The live page. The server words what is happening and lists the choices, as it does for the terminal.
// An answer carries the ticket of the choice that was on show.
import { adviceFields, adviceSent, showEditor } from "./advice.js";
import { $, ask, pause, reconcile, store, stored, write } from "./common.js";
import { drawPlan } from "./sketch.js";
import { showPictures, showRuns, showScores } from "./watch.js";

const HARDWARE = "If the arms are moving, use the hardware emergency stop.";
const SETTLE_MS = 500; // New buttons wait this long, so that a click which was meant for the last ones moves nothing.
const NOTHING = { text: "Nothing can be answered.", choices: [] };
let view = { stale_s: 2, lost: [], prompt: { text: "Connecting", choices: [] }, pictures: [], scores: [], runs: [] };
let heardAt = performance.now(), fault = "", lastState = "", busy = false, offered = "", offeredAt = 0, nextTicket = null;

const post = (path, body, options) => ask(path, body, { limitMs: 1000 * (view.stale_s + 2), ...options })
  .catch((error) => ({ reason: error.message }));

async function stop() {
  const reply = await post("stop", {}, { priority: "high" });
  write($("#unstopped"), !reply.accepted && `The stop is NOT confirmed: ${reply.reason}. ${HARDWARE}`);
}

async function answer({ name, ticket, done }) {
  busy = true;
  render();
  const asked = offered;
  const fields = name === "advise" ? await adviceFields() : name === "start" ? { instruction: $("#wanted").value } : {};
  const reply = await post("answer", { name, ticket, ...fields });
  write($("#reply"), reply.accepted ? asked === offered && done : `${reply.reason}.`);
  $("#reply").classList.toggle("refused", !reply.accepted);
  if (reply.accepted && ["advise", "keep"].includes(name)) adviceSent();
  if (reply.accepted && name === "start") store("instruction", null);
  busy = false;
}

function showChoices(choices) {
  if (offered !== (offered = JSON.stringify(choices.map((it) => [it.name, it.ticket])))) {
    offeredAt = performance.now();
    write($("#reply"), "");
  }
  for (const [parent, aside] of [[$("#choices"), false], [$("#asides"), true]]) {
    const some = choices.filter((it) => (it.tone === "aside") === aside);
    reconcile(parent, some.map((it) => `${it.name} ${it.ticket}`), "#choice").forEach((button, place) => {
      write(button, some[place].label);
      button.className = aside ? "small" : some[place].tone;
      button.dataset.name = some[place].name;
      button.disabled = busy || performance.now() - offeredAt < SETTLE_MS;
      button.onclick = () => answer(some[place]);
    });
  }
  $("#decisions").classList.toggle("asking", choices.some((it) => it.tone !== "aside"));
}

function showNext(ticket) {
  if (ticket && ticket !== nextTicket) $("#wanted").value = stored("instruction") ?? view.instruction;
  $("#next").hidden = !(nextTicket = ticket);
}

// The page may have been scrolled to the last question's end, or down the trials.
function announce(text) {
  if ($("#now").textContent === text) return;
  write($("#now"), text);
  $("#now").scrollIntoView({ block: "nearest" });
}

function render() {
  const silent = fault || performance.now() - heardAt > 1000 * view.stale_s;
  const over = silent && view.closing; // It was told to end, and then did.
  const lost = silent && !over ? [fault || "the console's process does not answer"] : view.lost;
  const prompt = over ? { ...view.closing, choices: [] } : silent ? NOTHING : view.prompt;
  const ticket = (name) => prompt.choices.find((it) => it.name === name)?.ticket;
  const state = over ? "off" : silent ? "unknown" : view.state ?? "connecting";
  write($("#lost"), lost.length && `No link to the robot: ${lost.join("; ")}. What is shown may be old.`);
  write($("#state"), state);
  $("#state").className = `pill ${state}`;
  if (state !== lastState && state !== "unknown") write($("#unstopped"), "");
  lastState = state;
  $("#dry").hidden = !view.dry_run;
  write($("#place"), view.place || "roboretry console");
  write($("#instruction"), view.instruction || "No trial has started");
  announce(prompt.text);
  write($("#detail"), prompt.detail);
  write($("#caution"), prompt.caution);
  write($("#step"), !silent && view.step);
  write($("#left"), prompt.lapse && `In ${Math.ceil(view.left_s)} s, ${prompt.lapse}.`);
  $("#report").hidden = !prompt.report;
  if (prompt.report) $("#report").href = `reports/${encodeURIComponent(prompt.report)}/report.html`;
  showChoices(prompt.choices);
  showNext(ticket("start"));
  showEditor(ticket("advise"), view, !silent && !busy && view.heard && !view.lost.length);
  if (ticket("consent")) drawPlan(view.sketch, view.question);
  $("#sketch").hidden = !ticket("advise") && !ticket("consent");
  $("main").classList.toggle("drawing", Boolean(ticket("advise")));
  showPictures(view, heardAt, over || view.state === "off");
  for (const link of document.querySelectorAll("#runs a")) link.hidden ||= Boolean(silent);
}

$("#stop").addEventListener("pointerdown", stop);
$("#stop").addEventListener("click", (event) => event.detail === 0 && stop()); // From a key.
addEventListener("keydown", (event) => event.key === "Escape" && !event.repeat && stop(), true);
$("#unstopped").addEventListener("click", () => write($("#unstopped"), ""));
$("#wanted").addEventListener("input", () => store("instruction", $("#wanted").value));
for (const [field, name] of [["#editor", "advise"], ["#next", "start"]]) {
  $(field).addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) $(`[data-name=${name}]`)?.click();
  });
}

setInterval(render, 250);
for (;; await pause(150)) {
  try {
    view = { ...(await ask("state", null, { limitMs: 1000 * (view.stale_s + 8) })), heard: true };
    [heardAt, fault] = [performance.now(), ""];
    showScores(view.scores);
    showRuns(view);
    write($("#explanation"), view.explanation);
    $("#account").hidden = !view.explanation;
  } catch (error) {
    fault = error.message;
  }
  render();
}
