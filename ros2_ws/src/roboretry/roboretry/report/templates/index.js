
// The filter and the place in the list live in the address, so they survive a visit to a page.
const asked = () => new URLSearchParams(location.hash.slice(1));
const FILTERS = ["outcome", "group", "mode", "step", "look", "disputed", "use"];
const chosen = (from) =>
  new URLSearchParams([...from].filter(([key, value]) => value && [...FILTERS, "order"].includes(key)));

function workIndex(list) {
  const rows = [...list.querySelectorAll(".listing")];
  const selects = [...list.querySelectorAll("select")];
  let order = null;
  let visible = rows;

  const apply = () => {
    const state = asked();
    const filters = FILTERS.filter((key) => state.get(key));
    const ordered = state.get("order")
      ? [...rows].sort((one, other) => one.dataset.serial - other.dataset.serial)
      : rows;
    if (state.get("order") !== order) rows[0].parentNode.append(...ordered);
    order = state.get("order");
    for (const row of rows) row.hidden = filters.some((key) => row.dataset[key] !== state.get(key));
    visible = ordered.filter((row) => !row.hidden);
    for (const select of selects) select.value = state.get(select.name) ?? "";
    list.querySelector("#shown").textContent = `${visible.length} of ${rows.length} shown`;
    list.querySelector("#clear").hidden = !filters.length;
    return filters.length;
  };
  const arrive = () => {
    const filtered = apply();
    const row = visible.find((it) => it.dataset.serial === asked().get("at"));
    row?.focus({ preventScroll: true });
    if (row) row.scrollIntoView({ block: "center" });
    else if (filtered) list.scrollIntoView();
  };
  history.scrollRestoration = asked().has("at") ? "manual" : "auto";
  addEventListener("hashchange", arrive);
  addEventListener("pageshow", arrive);
  apply();

  list.addEventListener("change", (event) => {
    const state = chosen(asked());
    state.set(event.target.name, event.target.value);
    history.replaceState(null, "", `#${chosen(state)}`);
    apply();
  });
  document.addEventListener("click", (event) => {
    if (event.target.closest("[data-filter]")?.hash === location.hash) arrive();
  });
  const open = (event) => {
    const row = event.target.closest(".listing");
    if (!row) return;
    const state = chosen(asked());
    state.set("at", row.dataset.serial);
    history.scrollRestoration = "manual";
    history.replaceState(null, "", `#${state}`);
    state.delete("at");
    if (FILTERS.some((key) => state.has(key))) {
      state.set("list", visible.map((it) => it.dataset.serial).join("."));
    }
    row.hash = `${state}`;
  };
  list.addEventListener("click", open);
  list.addEventListener("auxclick", open);

  return (step) => {
    const failures = visible.filter((it) => it.dataset.outcome === "failure");
    const among = failures.length ? failures : visible;
    const here = visible.indexOf(document.activeElement);
    const ahead = among.filter((it) => here < 0 || Math.sign(visible.indexOf(it) - here) === step);
    const row = ahead.at(step > 0 ? 0 : -1);
    row?.focus({ preventScroll: true });
    row?.scrollIntoView({ block: "center" });
  };
}

// A page that was opened from a filtered list walks that list. Any other walks the failures.
function workPage(back) {
  const serial = document.querySelector(".attempt").dataset.serial;
  const state = chosen(asked());
  const serials = asked().get("list")?.match(/\d+/g) ?? [];
  const place = serials.indexOf(serial);
  const links = { 1: document.querySelector("#next"), "-1": document.querySelector("#previous") };
  for (const [step, link] of Object.entries(links)) {
    if (place >= 0) {
      const other = serials[place + Number(step)];
      link.hidden = !other;
      if (other) link.href = `attempt-${other.padStart(4, "0")}.html`;
      link.querySelector("span").textContent = "in the list";
    }
    if (!link.hidden) link.hash = location.hash;
  }
  state.set("at", serial);
  back.hash = `${state}`;
  return (step) => links[step].hidden || links[step].click();
}

function workRun() {
  const failures = [...document.querySelectorAll(".attempt")].filter((it) =>
    it.querySelector(".pill")?.textContent.startsWith("failure"),
  );
  return (step) => {
    const ahead = failures.filter((it) => step * it.getBoundingClientRect().top > 2);
    ahead.at(step > 0 ? 0 : -1)?.scrollIntoView();
  };
}

const [list, back] = ["#list", "#back"].map((it) => document.querySelector(it));
const go = list ? workIndex(list) : back ? workPage(back) : workRun();
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select")) return;
  const step = { n: 1, j: 1, p: -1, k: -1 }[event.key.toLowerCase()];
  if (step) go(step);
  else if (event.key === "u") back?.click();
});
