// The answers for a dropped file: its progress, a preview, and the file to download.

import { byId, counted, element, labelName, percent, send, showProblem } from "./common.js";

let file, latest = new AbortController();

/** The JSON lines of `response`, as they arrive. */
async function* messages(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let pending = "";
  for (;;) {
    const { done, value } = await reader.read().catch(() => {
      throw new Error("The answers stopped coming. The server has ended, or the file takes longer than it allows.");
    });
    if (done) return;
    const lines = value.split("\n");
    lines[0] = pending + lines[0];
    pending = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
  }
}

function showProgress({ done, total }) {
  byId("file-status").textContent = `Answered ${done.toLocaleString("en")} of ${counted(total, "row")}`;
  Object.assign(byId("file-progress"), { max: total, value: done });
}

function showAnswers({ name, total, withheld, columns, text_columns, preview, content }) {
  const bytes = Uint8Array.from(atob(content), (character) => character.charCodeAt(0));
  const href = URL.createObjectURL(new Blob([bytes]));
  const summary = `${counted(total, "row")}, read from “${text_columns.join("” and “")}”.` +
    (withheld ? ` The model withheld ${counted(withheld, "answer")}.` : "");
  const headings = ["Text", "Prediction", "Confidence"].map((title) => element("th", {}, title));
  const rows = preview.map(({ text, prediction, confidence, abstained }) => element("tr", {},
    element("td", { className: "text", dir: "auto" }, text),
    element("td", {}, abstained ? element("i", { className: "soft" }, "withheld") : labelName(prediction)),
    element("td", {}, confidence !== null && percent(confidence))));
  byId("file-result").replaceChildren(
    element("div", { className: "row" },
      element("p", { className: "grow" }, summary),
      element("a", { id: "download", className: "button primary", href, download: name }, `Download ${name}`)),
    element("div", { className: "scroll" }, element("table", {}, element("tr", {}, ...headings), ...rows)),
    element("p", { className: "soft small" }, total > rows.length && `The first ${rows.length} rows.`));
  byId("file-columns").replaceChildren(...columns.map((value) => element("option", { value })));
}

async function answerFile() {
  latest.abort();
  const { signal } = latest = new AbortController();
  const chosen = [...new FormData(byId("file-form"))].filter(([, value]) => value);
  const query = new URLSearchParams([["name", file.name], ...chosen]);
  URL.revokeObjectURL(byId("download")?.href);
  byId("file-result").replaceChildren();
  showProblem(byId("file-problem"), "");
  byId("file-status").textContent = `Reading ${file.name}…`;
  byId("file-progress").removeAttribute("value");
  byId("file-work").hidden = false;
  try {
    const response = await send(`predict/file?${query}`, { method: "POST", body: file, signal });
    for await (const message of messages(response)) {
      if ("detail" in message) {
        byId("file-options").open = true;
        throw new Error(message.detail);
      }
      ("content" in message ? showAnswers : showProgress)(message);
    }
  } catch (error) {
    if (signal.aborted) return;
    showProblem(byId("file-problem"), error.message, answerFile);
  }
  byId("file-work").hidden = true;
  byId("file-options").hidden = false;
}

function take(files) {
  if (!files.length) return;
  file = files[0];
  byId("file").value = "";  // so that choosing the same file again counts as a change
  byId("file-form").reset();
  answerFile();
}

byId("file").addEventListener("change", (event) => take([...event.target.files]));
byId("file-cancel").addEventListener("click", () => {
  latest.abort();
  byId("file-work").hidden = true;
});
byId("file-form").addEventListener("submit", (event) => {
  event.preventDefault();
  answerFile();
});
// The whole page takes a drop, since a browser would leave it for a file that misses the box.
for (const kind of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(kind, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    byId("drop").classList.toggle("over", kind === "dragover");
    if (kind === "drop") take([...event.dataTransfer.files]);
  });
}
