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
