"use strict";

// Safari does not play long data: URLs, so each video is joined from its parts into a Blob.
function load(attempt) {
  const video = attempt.querySelector("video");
  if (video.src) return video;
  const parts = [...attempt.querySelectorAll("script.video-part")].map((part) => {
    const text = atob(part.textContent);
    const bytes = new Uint8Array(text.length);
    for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
    part.remove();
    return bytes;
  });
  video.src = URL.createObjectURL(new Blob(parts, { type: "video/mp4" }));
  return video;
}

const nearby = new IntersectionObserver(
  (entries) => entries.forEach((entry) => entry.isIntersecting && load(entry.target)),
  { rootMargin: "800px" },
);

for (const mode of document.querySelectorAll(".mode")) {
  const [clips, button] = [[...mode.querySelectorAll(".clip")], mode.querySelector(".play")];
  const toggle = () => {
    const videos = clips.map(load);
    const plays = videos.every((it) => it.paused);
    for (const video of videos) plays ? video.play().catch(() => {}) : video.pause();
    button.textContent = plays ? "Pause" : "Play";
  };
  for (const it of mode.querySelectorAll(".play, video")) it.addEventListener("click", toggle);
  // Both start again together, so that they stay at the same moment.
  for (const video of mode.querySelectorAll("video")) {
    video.addEventListener("ended", () => {
      const videos = clips.map(load);
      if (videos.every((it) => it.ended)) videos.forEach((it) => it.play().catch(() => {}));
    });
  }
}

// A phone shows one camera at a time, with controls below the picture and not over it.
const phone = matchMedia("(max-width: 600px)");

for (const attempt of document.querySelectorAll(".attempt")) {
  const video = attempt.querySelector("video");
  if (!video) continue;
  nearby.observe(attempt);
  const timeline = attempt.querySelector(".timeline");
  const span = Number(timeline.dataset.span);

  const enlarge = (keyframe) => {
    const pictures = [...keyframe.querySelectorAll("img")].map((image) => image.cloneNode());
    attempt.querySelector(".enlarged")?.replaceChildren(...pictures);
  };
  enlarge(attempt.querySelector(".keyframe.failure") ?? attempt.querySelector(".keyframe"));

  const [player, slider, play] = [".player", ".transport input", ".transport .play"].map((it) =>
    attempt.querySelector(it),
  );
  const columns = Number(player.style.getPropertyValue("--columns"));
  player.style.setProperty("--rows", Math.ceil(player.querySelectorAll(".cameras span").length / columns));
  player.querySelector("select")?.addEventListener("change", ({ target }) => {
    player.style.setProperty("--column", target.selectedIndex % columns);
    player.style.setProperty("--row", Math.floor(target.selectedIndex / columns));
  });
  play.addEventListener("click", () => (load(attempt).paused ? video.play().catch(() => {}) : video.pause()));
  slider.addEventListener("input", () => (load(attempt).currentTime = slider.value));
  for (const change of ["play", "pause"]) {
    video.addEventListener(change, () => (play.textContent = video.paused ? "Play" : "Pause"));
  }
  const offerControls = () => (video.controls = !phone.matches);
  phone.addEventListener("change", offerControls);
  offerControls();

  const show = () => {
    const time = (slider.value = video.currentTime);
    timeline.querySelector(".playhead").style.left = `${100 * Math.min(time / span, 1)}%`;
    for (const button of attempt.querySelectorAll(".keyframe button")) {
      button.classList.toggle("current", Math.abs(button.dataset.seek - time) < 0.005);
    }
  };
  const follow = () => {
    show();
    if (!video.paused) requestAnimationFrame(follow);
  };
  video.addEventListener("play", follow);
  video.addEventListener("seeking", show);
  for (const approach of ["pointerenter", "focus"]) {
    video.addEventListener(approach, offerControls);
  }

  attempt.addEventListener("click", (event) => {
    const link = event.target.closest("[data-seek]");
    if (!link && !timeline.contains(event.target)) return;
    const box = timeline.getBoundingClientRect();
    const time = link ? Number(link.dataset.seek) : (span * (event.clientX - box.left)) / box.width;
    if (link?.closest(".keyframe")) enlarge(link);
    load(attempt).pause();
    // The controls of a paused video cover the frame; they return with the pointer.
    video.controls = event.pointerType !== "mouse" && !phone.matches;
    // Just past the frame's start, or rounding may show the frame before.
    video.currentTime = time + 0.0005;
    player.scrollIntoView({ block: "nearest", behavior: "smooth" });
  });
}
