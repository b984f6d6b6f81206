// The estimate and its learning curve, the button that trains, and the classes.

import { bars, byId, counted, element, labelName, percent } from "./common.js";
import { attempt, follow, overview, request } from "./server.js";

export const FEWEST_FOR_ESTIMATE = 5;
const HEIGHT = 200, MARGIN = { left: 42, right: 14, top: 8, bottom: 38 };

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function chart(curve) {
  const width = byId("estimate").clientWidth || 600, most = curve.at(-1).examples;
  const x = (examples) => MARGIN.left + (width - MARGIN.left - MARGIN.right) * examples / most;
  const y = (share) => MARGIN.top + (HEIGHT - MARGIN.top - MARGIN.bottom) * (1 - share);
  const points = (key) => curve.map((point) => `${x(point.examples)},${y(point[key])}`);
  const text = (left, top, anchor, content) => shape("text", { x: left, y: top, "text-anchor": anchor }, content);
  const spoken = curve.map((point) => `${percent(point.accuracy)} after ${point.examples}`).join(", ");
  return shape("svg", { viewBox: `0 0 ${width} ${HEIGHT}`, role: "img", "aria-label": `Learning curve: ${spoken}` },
    ...[0, 0.25, 0.5, 0.75, 1].flatMap((share) => [
      shape("line", { x1: x(0), x2: x(most), y1: y(share), y2: y(share) }),
      text(x(0) - 6, y(share) + 4, "end", percent(share))]),
    shape("polygon", { points: [...points("high"), ...points("low").reverse()].join(" ") }),
    shape("polyline", { points: points("accuracy").join(" ") }),
    ...curve.flatMap(({ examples, accuracy }) => [
      shape("circle", { cx: x(examples), cy: y(accuracy), r: 3.5 }),
      text(x(examples), y(0) + 16, "middle", examples)]),
    text(x(most / 2), HEIGHT - 2, "middle", "Labels that the model learned from"));
}

function drawEstimate() {
  const { curve, multilabel } = overview, last = curve.at(-1);
  if (!(last?.total >= FEWEST_FOR_ESTIMATE)) {
    byId("estimate").replaceChildren(element("p", { className: "soft" },
      `Every sixth text is drawn at random, and kept for scoring. An estimate appears once ${FEWEST_FOR_ESTIMATE} of those have a label.`));
    return;
  }
  byId("estimate").replaceChildren(
    element("p", {}, element("span", { className: "accuracy" }, percent(last.accuracy)),
      ` of new texts should get ${multilabel ? "exactly the right labels" : "the right label"}.`),
    element("p", { className: "soft" },
      `The true share is probably between ${percent(last.low)} and ${percent(last.high)} (a 95% interval). ` +
      `The model was right on ${last.right} of ${counted(last.total, "random text")} that it didn't learn from. ` +
      "When the curve has been flat for a while, more labels add little."),
    chart(curve));
}

function drawClasses({ classes, multilabel }) {
  const most = Math.max(1, ...classes.map(({ count }) => count));
  const rows = classes.map(({ name, count }) => ({ name: labelName(name), figure: String(count), share: count / most }));
  byId("classes").replaceChildren(bars(rows));
  byId("multilabel").checked = multilabel;
}

function drawTraining({ training: { state, model, message } }) {
  const said = {
    idle: ["It learns from all the labels, and is scored on the random ones."],
    running: ["Training… You can go on labelling meanwhile."],
    failed: [`Training failed: ${message}`],
    done: ["Saved as ", element("code", {}, model)],
  };
  byId("training").replaceChildren(...said[state]);
  byId("training").className = state === "failed" ? "problem" : "soft";
  byId("train").disabled = state === "running";
  byId("report").hidden = state !== "done";
  if (state !== "done") return;
  request("report").then(
    ({ html }) => { byId("report").srcdoc = html; },
    ({ message }) => byId("training").append(`. No report: ${message}`));
}

function drawClassForm() {
  byId("class-submit").textContent = byId("class-old").value ? "Rename" : "Add";
  byId("class-name").value = byId("class-old").value;
}

follow(({ curve, multilabel }) => [curve, multilabel], drawEstimate);
follow(({ classes, multilabel }) => [classes, multilabel], drawClasses);
follow(({ training }) => training, drawTraining);
follow(({ classes }) => classes.map(({ name }) => name), ({ classes }) => {
  byId("class-old").replaceChildren(new Option("A new one", ""), ...classes.map(({ name }) => new Option(name, name)));
  drawClassForm();
});
follow(({ skipped }) => skipped, ({ skipped }) => {
  Object.assign(byId("unskip-early"), { hidden: !skipped, textContent: `Show ${counted(skipped, "skipped text")} again` });
});

addEventListener("resize", () => overview && drawEstimate());
byId("train").onclick = () => attempt("", () => request("train", {}));
byId("unskip-early").onclick = () => attempt("", () => request("unskip", {}));
byId("class-old").onchange = drawClassForm;
byId("multilabel").onchange = ({ target: { checked } }) => attempt("Not changed.",
  () => request("settings", { multilabel: checked }).finally(() => drawClasses(overview)));
byId("class-form").onsubmit = (event) => {
  event.preventDefault();
  const old = byId("class-old").value || null, name = byId("class-name").value.trim();
  const twin = overview.classes.find((other) => other.name !== old && other.name.toLowerCase() === name.toLowerCase());
  if (old && twin && !confirm(`Merge ${old} into ${twin.name}? This can't be undone.`)) return;
  attempt("Not saved.", () => request("classes", { name, old }));
};

export async function open() {
  await request("overview");
  drawEstimate();  // now that it has a width
}
