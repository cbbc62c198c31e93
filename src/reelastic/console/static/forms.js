// What every form gets: one sending for a double click, and the small helpers of some.

const SENDING_MS = 2000;

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.method !== "post") return;
  if (event.timeStamp - form.sentAt < SENDING_MS) event.preventDefault();
  else form.sentAt = event.timeStamp;
});

document.addEventListener("focusin", ({ target }) => target.matches("input[readonly]") && target.select());

const search = document.querySelector("#preset-search");
if (search) {
  search.hidden = false;
  search.onkeydown = (event) => event.key !== "Enter"; // it would start the job
  search.oninput = () => {
    const words = search.value.toLowerCase().split(" ");
    for (const label of document.querySelectorAll(".checks label")) {
      const name = label.textContent.toLowerCase();
      label.hidden = !label.control.checked && !words.every((word) => name.includes(word));
    }
  };
}
