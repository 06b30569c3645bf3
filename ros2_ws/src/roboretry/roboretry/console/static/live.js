// The live page's state and decisions. An answer carries the ticket of the offer that was on show.
import { $, ask, latest, pause, write } from "./common.js";
import { showAttempts, showPictures, showScores } from "./watch.js";

const HARDWARE = "If the arms are moving, use the hardware emergency stop.";
const buttons = document.querySelectorAll("[data-action]");
let view = { stale_s: 2, offers: {}, lost: [], pictures: [], scores: [], attempts: [] };
let heardAt = performance.now(), fault = "", lastState = "", busy = false;
let draft = null; // The advice on show: its ticket, the monitor's words, and whether it was sent.

async function stop() {
  const reply = await ask("stop", {}, { limitMs: 1000 * (view.stale_s + 2), priority: "high" })
    .catch((error) => ({ reason: error.message }));
  write($("#unstopped"), !reply.accepted && `The stop is NOT confirmed: ${reply.reason}. ${HARDWARE}`);
}

async function answer(action, ticket, fields) {
  busy = true;
  render();
  const reply = await ask("answer", { action, ticket, ...fields }, { limitMs: 1000 * (view.stale_s + 2) })
    .catch((error) => ({ reason: error.message }));
  write($("#reply"), !reply.accepted && `${reply.reason}.`);
  busy = false;
  return reply.accepted;
}

const words = () => ({ advice: $("#advice").value, description: $("#description").value });

async function sendAdvice(fields) {
  const sending = draft;
  if (!$("#send").disabled) sending.sent = await answer("advice", sending.ticket, fields);
}

const preview = latest(async () => {
  const { ticket } = draft;
  const reply = await ask("answer", { action: "advice", ticket, preview: true, ...words() })
    .catch((error) => ({ reason: error.message }));
  if (view.offers.advice !== ticket) return;
  write($("#reading"), reply.reason);
  $("#reading").classList.toggle("refused", !reply.accepted);
});

function showEditor(ticket) {
  if (ticket && ticket !== draft?.ticket) {
    draft = { ticket, ...view.question };
    for (const name of ["description", "advice"]) {
      $(`#${name}`).value = $(`#${name}`).placeholder = draft[name];
    }
    preview();
  }
  // Words that came too late stay on show, to be copied.
  const unsent = draft && !draft.sent && Object.entries(words()).some(([name, it]) => it !== draft[name]);
  $("#editor").hidden = !ticket && !unsent;
  $("#editor").classList.toggle("asking", Boolean(ticket));
  $("#send").disabled = $("#keep").disabled = !ticket || busy;
  if (!ticket && !busy) write($("#reading"), "Not sent: the question is not open.");
}

function situation(offers, attempt) {
  const armed = view.safety?.state === "armed";
  if (offers.advice) return `Check the advice before the retry.${armed ? " Once you answer, the grippers open and the arms move home." : ""}`;
  if (offers.clear) return `Stopped: ${view.safety.reason}`;
  if (offers.arm) return view.safety.dry_run ? "Arm to start. A dry run moves nothing." : `${view.safety.reason} Stand clear of the arms, then arm. The grippers will open, and the arms move home.`.trim();
  if (offers.confirm) return "The arms are home. Set up the scene, stand clear, then confirm.";
  if (offers.mark && view.question.kind === "verdict") return `Did attempt ${attempt?.number ?? ""} succeed?`;
  if (attempt?.outcome !== "running" || view.lost.length) return `Nothing is being asked.${armed ? " The arms may move." : ""}`;
  return `Attempt ${attempt.number} is running.${offers.mark ? " Marking it ends it." : ""}`;
}

function render() {
  const silent = fault || performance.now() - heardAt > 1000 * view.stale_s;
  const lost = silent ? [fault || "the console's process does not answer"] : view.lost;
  const offers = silent ? {} : view.offers, attempt = view.attempts.at(-1);
  write($("#lost"), lost.length && `No link to the robot: ${lost.join("; ")}. What is shown may be old.`);
  const state = silent ? "unknown" : view.safety?.state ?? (lost.length ? "unknown" : "no robot bridge");
  write($("#state"), state === "unknown" ? "state unknown" : state);
  $("#state").className = `pill ${state}`;
  if (state === "stopped" && lastState !== state) write($("#unstopped"), "");
  lastState = state;
  $("#dry").hidden = !view.safety?.dry_run;
  write($("#instruction"), attempt?.instruction || "No attempt yet");
  $("#instruction").title = attempt?.instruction ?? "";
  write($("#now"), silent ? "Nothing can be answered." : situation(offers, attempt));
  const left = (offers.advice || offers.mark) && view.question.left_s;
  const then = offers.advice ? "the retry takes the monitor's advice" : "the outcome is unknown";
  write($("#left"), left && `In ${Math.ceil(left)} s, ${then}.`);
  for (const button of buttons) {
    button.dataset.ticket = offers[button.dataset.action] ?? "";
    button.disabled = busy || !button.dataset.ticket;
  }
  $("#decisions").classList.toggle("asking", [...buttons].some((it) => it.dataset.ticket));
  showEditor(offers.advice);
  showPictures(view, heardAt);
}

$("#stop").addEventListener("pointerdown", stop);
$("#stop").addEventListener("click", (event) => event.detail === 0 && stop()); // From a key.
addEventListener("keydown", (event) => event.key === "Escape" && !event.repeat && stop(), true);
$("#unstopped").addEventListener("click", () => write($("#unstopped"), ""));
for (const button of buttons) {
  const { action, outcome } = button.dataset;
  button.addEventListener("click", () => answer(action, button.dataset.ticket, { outcome }));
}
$("#send").addEventListener("click", () => sendAdvice(words()));
$("#keep").addEventListener("click", () => sendAdvice({}));
$("#editor").addEventListener("input", preview);
$("#editor").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) sendAdvice(words());
});

setInterval(render, 250);
for (;; await pause(150)) {
  try {
    view = await ask("state", null, { limitMs: 1000 * (view.stale_s + 8) });
    [heardAt, fault] = [performance.now(), ""];
  } catch (error) {
    fault = error.message;
  }
  render();
  showScores(view.scores);
  showAttempts(view.attempts);
  write($("#explanation"), view.explanation);
  $("#account").hidden = !view.explanation;
}
