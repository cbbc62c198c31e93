// Sends each chosen file as the plain body of one request, and then the form with its new key.

const form = document.querySelector("#new-job");
const find = (selector) => form.querySelector(selector);
const PLACE = ["pipeline", "InputBucket", "Role"];

let waiting = []; // the files that have no job yet
let sending = null; // an AbortController, while they are sent

function choose(files) {
  if (sending) return;
  const several = find("#file").multiple;
  if (!several) waiting.splice(0).forEach(({ row }) => row.remove());
  for (const file of [...files].slice(0, several ? undefined : 1)) {
    const [row, state] = [document.createElement("li"), document.createElement("small")];
    const remove = Object.assign(document.createElement("button"), { type: "button", className: "quiet" });
    remove.append("Remove");
    remove.ariaLabel = `Remove ${file.name}`;
    remove.onclick = () => {
      waiting = waiting.filter((each) => each.row !== row);
      row.remove();
    };
    row.append(Object.assign(document.createElement("span"), { textContent: file.name }), state, remove);
    find("#files").append(row);
    waiting.push({ file, row, state, keys: new Map() });
  }
  find("#files").hidden = false;
  find("#file").value = "";
}

function upload(file, place, csrf, report) {
  return new Promise((resolve, reject) => {
    if (file.size > form.dataset.largest) {
      throw new Error("The file is larger than an upload may be. Put it in the input bucket instead.");
    }
    const address = new URL(form.dataset.uploads, location);
    for (const pair of [...place, ["name", file.name]]) address.searchParams.set(...pair);
    const request = new XMLHttpRequest(); // fetch reports no progress
    request.open("PUT", address);
    request.setRequestHeader("X-CSRF-Token", csrf);
    request.responseType = "json";
    request.upload.onprogress = ({ loaded }) => report(loaded);
    request.onloadend = () => {
      const { status, response } = request;
      const failure = status ? `The upload was refused with status ${status}.` : "The upload broke off.";
      if (status === 201) resolve(response.key);
      else reject(new Error(response?.message ?? failure));
    };
    sending.signal.onabort = () => request.abort();
    request.send(file);
  });
}

async function start(each, fields, report) {
  const place = PLACE.map((name) => [name, fields.get(name) ?? ""]);
  const where = JSON.stringify(place);
  // If the job is refused, the corrected form need not upload the file again.
  if (!each.keys.has(where)) each.keys.set(where, await upload(each.file, place, fields.get("csrf"), report));
  fields.set("key", each.keys.get(where));
  const reply = await fetch(form.action, { method: "POST", body: fields, headers: { Accept: "application/json" } });
  const answer = await reply.json();
  if (!reply.ok) throw new Error(answer.message);
  return answer;
}

async function submit(event) {
  if (!waiting.length) return;
  event.preventDefault();
  if (sending) return;
  // Read once, so that every file and its job go to the same place.
  const [fields, batch] = [new URLSearchParams(new FormData(form)), [...waiting]];
  const total = batch.reduce((sum, { file }) => sum + file.size, 0);
  let [done, started, problem] = [0, null, ""];
  setSending(new AbortController());
  for (const each of batch) {
    const report = (sent) => {
      each.state.textContent = percent(sent, each.file.size);
      find("#sending output").value = percent(done + sent, total);
      find("#sending progress").value = total && (done + sent) / total;
    };
    try {
      report(0);
      started = await start(each, fields, report);
      waiting = waiting.filter((other) => other !== each);
      each.state.textContent = "Started";
      each.row.querySelector("button").remove();
    } catch (error) {
      each.state.textContent = sending.signal.aborted ? "Canceled" : error.message;
      if (!sending.signal.aborted) problem ||= error.message;
    }
    if (sending.signal.aborted) break;
    done += each.file.size;
  }
  setSending(null);
  const next = !waiting.length && ((batch.length > 1 && started.list) || started.page);
  if (next) location.assign(next);
  if (problem) {
    Object.assign(find("#problem"), { textContent: problem, hidden: false });
    find("#problem").scrollIntoView({ block: "center" });
  }
}

const percent = (part, whole) => `${whole && Math.floor((100 * part) / whole)}%`;

function setSending(controller) {
  sending = controller;
  find("#settings").disabled = find("#start").hidden = Boolean(sending);
  find("#sending").hidden = find("#cancel").hidden = !sending;
  find("#problem").hidden = true;
  find(sending ? "#cancel" : "#start").focus();
}

function drag(event) {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  find("#drop").classList.toggle("over", event.type === "dragover");
  if (event.type === "drop") choose(event.dataTransfer.files);
}

if (form) {
  find("#drop").hidden = false;
  find("#file").onchange = ({ target }) => choose(target.files);
  // The second click of a double click on Start lands here, and means no Cancel.
  find("#cancel").onclick = ({ detail }) => detail < 2 && sending?.abort();
  form.addEventListener("submit", submit);
  addEventListener("beforeunload", (event) => sending && event.preventDefault());
  for (const type of ["dragover", "dragleave", "drop"]) document.addEventListener(type, drag);
}
