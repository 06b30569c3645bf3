// Whatever the server sends is shown through textContent, so it stays text.

export const $ = (selector, within = document) => within.querySelector(selector);
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const address = (path, query) => `${path}?${new URLSearchParams(query)}`;
export const spaced = (name) => name.replaceAll("_", " ");

// Leaves an unchanged text alone, so that a selection in it survives.
export function write(element, text) {
  if (element.textContent !== String(text || "")) element.textContent = text || "";
}

export function fromTemplate(id) {
  return $(id).content.firstElementChild.cloneNode(true);
}

// Keeps one element for each key, in the keys' order, and gives them.
export function reconcile(parent, keys, template) {
  const known = (parent.known ??= new Map());
  for (const [key, element] of known) {
    if (!keys.includes(key)) known.delete(key), element.remove();
  }
  return keys.map((key, place) => {
    if (!known.has(key)) known.set(key, fromTemplate(template));
    if (parent.children[place] !== known.get(key)) parent.insertBefore(known.get(key), parent.children[place]);
    return known.get(key);
  });
}

// Typed text, in the browser's storage, which outlives a reload. Storing null removes it.
export const stored = (key) => JSON.parse(localStorage.getItem(JSON.stringify(key)));

export function store(key, value) {
  if (value === null) localStorage.removeItem(JSON.stringify(key));
  else localStorage.setItem(JSON.stringify(key), JSON.stringify(value));
}

// A GET, or with a body a POST. Throws an Error whose message is for people.
export async function ask(path, body, { limitMs = 600000, priority = "auto" } = {}) {
  const post = body && {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  let response, content;
  try {
    response = await fetch(path, { ...post, priority, signal: AbortSignal.timeout(limitMs) });
    content = await response.json();
  } catch {
    throw new Error("the console's process does not answer");
  }
  if (!response.ok) throw new Error(content.reason ?? response.statusText);
  return content;
}

// Resolves to whether the picture is now on show.
export function load(image, source) {
  return new Promise((resolve) => {
    image.onload = () => resolve(true);
    image.onerror = () => resolve(false);
    image.src = source;
  });
}

// One run at a time, and one more if it was called meanwhile. A browser has few connections to a
// server, and one must always be free.
export function latest(job) {
  let running = false, again = false;
  return async () => {
    again = true;
    if (running) return;
    running = true;
    try {
      while (again) {
        again = false;
        await job();
      }
    } finally {
      running = false;
    }
  };
}
