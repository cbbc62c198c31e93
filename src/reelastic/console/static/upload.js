// Sends the chosen file as the plain body of one request, and then the form with its new key.

const form = document.querySelector("#new-job");
const find = (selector) => form.querySelector(selector);

function send(file) {
  const { pipeline, csrf } = form.elements;
  const query = new URLSearchParams({ pipeline: pipeline.value, name: file.name });
  return new Promise((resolve, reject) => {
    if (file.size > form.dataset.largest) {
      throw new Error("The file is larger than an upload may be. Put it in the input bucket instead.");
    }
    const request = new XMLHttpRequest(); // fetch reports no progress
    request.open("PUT", `${form.dataset.uploads}?${query}`);
    request.setRequestHeader("X-CSRF-Token", csrf.value);
    request.responseType = "json";
    request.upload.onprogress = ({ loaded, total }) => {
      find("progress").value = total && loaded / total;
    };
    request.onloadend = () => {
      const { status, response } = request;
      const failure = status ? `The upload was refused with status ${status}.` : "The upload broke off.";
      if (status === 201) resolve(response.key);
      else reject(new Error(response?.message ?? failure));
    };
    request.send(file);
  });
}

async function submit(event) {
  const [file] = find("#file").files;
  if (!file) return;
  event.preventDefault();
  setBusy(true);
  try {
    form.elements.key.value = await send(file);
    find("#file").value = "";
    form.submit();
  } catch (error) {
    Object.assign(find("#problem"), { textContent: error.message, hidden: false });
    find("#problem").scrollIntoView({ block: "center" });
  }
  setBusy(false);
}

function setBusy(busy) {
  find("button").disabled = busy;
  find("#sending").hidden = !busy;
  if (busy) find("#problem").hidden = true;
}

function drag(event) {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  find("#drop").classList.toggle("over", event.type === "dragover");
  if (event.type === "drop") find("#file").files = event.dataTransfer.files;
}

if (form) {
  find("#drop").hidden = false;
  form.addEventListener("submit", submit);
  for (const type of ["dragover", "dragleave", "drop"]) document.addEventListener(type, drag);
}
