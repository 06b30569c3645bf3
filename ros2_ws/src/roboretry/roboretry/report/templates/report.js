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

  const show = () => {
    const time = video.currentTime;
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
    video.addEventListener(approach, () => (video.controls = true));
  }

  attempt.addEventListener("click", (event) => {
    const link = event.target.closest("[data-seek]");
    if (!link && !timeline.contains(event.target)) return;
    const box = timeline.getBoundingClientRect();
    const time = link ? Number(link.dataset.seek) : (span * (event.clientX - box.left)) / box.width;
    if (link?.closest(".keyframe")) enlarge(link);
    load(attempt).pause();
    // The controls of a paused video cover the frame; they return with the pointer.
    video.controls = event.pointerType !== "mouse";
    // Just past the frame's start, or rounding may show the frame before.
    video.currentTime = time + 0.0005;
    video.scrollIntoView({ block: "nearest", behavior: "smooth" });
  });
}
