// The player of a job's page. It may appear after the page has loaded, so the document listens.

const DRIFT_SECONDS = 0.12;
const find = (selector) => document.querySelector(selector);

function sayIfUnplayable() {
  if (find(".screen")?.error) find("#unplayable").hidden = false;
}

// In DASH the sound is a file of its own, which follows the picture.
function follow() {
  const [video, sound] = [find("video.screen"), find("audio.sound")];
  if (!sound) return;
  const { muted, volume, playbackRate, currentTime } = video;
  Object.assign(sound, { muted, volume, playbackRate });
  if (!sound.seeking && Math.abs(sound.currentTime - currentTime) > DRIFT_SECONDS) {
    sound.currentTime = currentTime;
  }
  if (video.paused || video.readyState < video.HAVE_FUTURE_DATA) sound.pause();
  else if (sound.paused && !sound.ended) sound.play().catch(() => {}); // a pause cuts it short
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
