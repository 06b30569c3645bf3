// The editor for a retry's advice. The words and the controls give one correction, which the manager reads
// and sends back. So what is drawn is always what the policy would get.
import { $, ask, latest, store, stored, write } from "./common.js";
import { drawMove } from "./sketch.js";

// The attempt's id, both texts, and any move from the controls as { arm, amounts }: x, y and z in metres, and a turn.
let draft = stored("advice");
let reading = null, edits = 0, previewed = Promise.resolve();
const sent = new Set();

const fields = () => ({ advice: draft.advice, description: draft.description, move: draft.move });

function edit(changes) {
  store("advice", (draft = { ...draft, ...changes, edited: true }));
  edits += 1;
  refresh();
}

function refresh() {
  const before = previewed;
  previewed = Promise.all([before, preview()]);
}

const preview = latest(async () => {
  if (!draft) return;
  const { ticket, move } = draft, asked = edits;
  const reply = await ask("answer", { name: "advise", ticket, preview: true, ...fields() })
    .catch((error) => ({ reason: error.message }));
  if (draft?.ticket !== ticket || asked !== edits) return;
  write($("#reading"), reply.reason);
  $("#reading").classList.toggle("refused", !reply.accepted);
  reading = reply.move ?? null;
  if (reply.accepted && move && draft.pressed) {
    store("advice", (draft = { ...draft, advice: ($("#advice").value = reply.advice), worded: reply.advice, pressed: false }));
  }
  if (reading?.arm) $("#arm").value = reading.arm;
});

function press(change) {
  const amounts = change([...(draft.move?.amounts ?? reading?.amounts ?? [0, 0, 0, 0])]);
  edit({ move: { arm: $("#arm").value, amounts }, pressed: true });
}

// Words that are added after the controls' own keep their move, unless they give an amount.
function typed() {
  const advice = $("#advice").value, { move, worded } = draft;
  const kept = move && worded && advice.startsWith(worded) && !/\d/.test(advice.slice(worded.length));
  edit({ advice, move: kept ? move : null, pressed: false });
}

function open(ticket, { description, advice, arms }) {
  if (draft?.ticket !== ticket) draft = { ticket, description, advice, move: null };
  Object.assign($("#advice"), { value: draft.advice, placeholder: advice });
  Object.assign($("#description"), { value: draft.description, placeholder: description });
  $("#arm").replaceChildren(...arms.map((name) => new Option(name, name, false, name === draft.move?.arm)));
  $("#arms").hidden = arms.length < 2;
  $("#editor").dataset.ticket = ticket;
  reading = null;
  write($("#reading"), "");
  refresh();
}

// `settled` says that a missing ticket means a closed question, and not a lost link or an answer on its way.
export function showEditor(ticket, view, settled) {
  if (draft && draft.ticket !== ticket && (ticket || settled)) {
    if (draft.edited) store("unsent", draft);
    store("advice", (draft = null));
  }
  if (ticket && ticket !== $("#editor").dataset.ticket && !sent.has(ticket)) open(ticket, view.question);
  if (!ticket) delete $("#editor").dataset.ticket;
  $("#editor").hidden = !ticket || !draft;
  if (ticket) drawMove(view.sketch, $("#arm").value, reading?.amounts);
  const unsent = stored("unsent");
  $("#unsent").hidden = !unsent;
  write($("#unsent .description"), unsent?.description);
  write($("#unsent .advice"), unsent?.advice);
}

export async function adviceFields() {
  await previewed;
  return fields();
}

export function adviceSent() {
  sent.add(draft?.ticket);
  store("advice", (draft = null));
  store("unsent", null);
}

$("#advice").addEventListener("input", typed);
$("#description").addEventListener("input", () => edit({ description: $("#description").value }));
$("#arm").addEventListener("change", () => press((amounts) => amounts));
$("#still").addEventListener("click", () => press(() => [0, 0, 0, 0]));
$("#close").addEventListener("click", () => store("unsent", null));
for (const button of $("#ways").children) {
  const axis = Number(button.dataset.axis), unit = axis === 3 ? Math.PI / 180 : 0.001;
  button.addEventListener("click", () => press((amounts) => amounts.with(axis, amounts[axis] + button.dataset.sign * $("#size").value * unit)));
}
