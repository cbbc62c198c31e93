// The player of a job's page. It may appear after the page has loaded, so the document listens.

const DRIFT_SECONDS = 0.12;
const find = (selector) => document.querySelector(selector);

// A player gives one error for a format that it lacks and for a file that it cannot get.
async function sayIfUnplayable() {
  const [screen, note] = [find(".screen"), find("#unplayable")];
  if (!screen?.error) return;
  try {
    const reply = await fetch(screen.src, { headers: { Accept: "application/json", Range: "bytes=0-0" } });
    if (!reply.ok) note.textContent = (await reply.json()).message;
  } catch {
    note.textContent = "The service does not answer.";
  }
  note.hidden = false;
}

// In DASH the audio is a file of its own, which follows the picture.
function follow() {
  const [video, audio] = [find("video.screen"), find("audio.beside")];
  if (!audio) return;
  const { muted, volume, playbackRate, currentTime } = video;
  Object.assign(audio, { muted, volume, playbackRate });
  if (!audio.seeking && Math.abs(audio.currentTime - currentTime) > DRIFT_SECONDS) {
    audio.currentTime = currentTime;
  }
  if (video.paused || video.readyState < video.HAVE_FUTURE_DATA) audio.pause();
  else if (audio.paused && !audio.ended) audio.play().catch(() => {}); // a pause cuts it short
}

for (const type of ["playing", "pause", "waiting", "seeked", "timeupdate", "volumechange"]) {
  document.addEventListener(type, (event) => event.target.matches(".screen") && follow(), true);
}

document.addEventListener("error", sayIfUnplayable, true);
sayIfUnplayable();

document.addEventListener("click", (event) => {
  const [thumbnail, video] = [event.target.closest(".thumbnail"), find("video.screen")];
  if (!thumbnail || !video || video.error || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  video.currentTime = thumbnail.dataset.second;
  video.play();
});
