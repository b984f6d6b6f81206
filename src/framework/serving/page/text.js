// The answer for one text, which follows the typing.

import { ask, bars, byId, counted, element, labelName, percent, showProblem } from "./common.js";

const LABELS_SHOWN = 5;
const TYPING_MILLISECONDS = 150;
const WAITING_MILLISECONDS = 500;

const ranked = (values) => Object.entries(values ?? {}).sort((a, b) => b[1] - a[1]);
const titled = (title, ...content) => [element("h3", {}, ...[title].flat()), ...content];
const answer = (...content) => element("p", { className: "answer text", dir: "auto" }, ...content);

/** A threshold with as many digits as it takes not to read as 100%. */
function exactly(threshold) {
  const digits = threshold < 1 ? Math.ceil(-Math.log10(1 - threshold)) - 1 : 0;
  return `${Number((100 * threshold).toFixed(Math.min(Math.max(digits, 1), 14)))}%`;
}

function whyWithheld({ reason }, [label, confidence], model) {
  if (reason === "blank") return "The text is blank.";
  if (reason === "unfamiliar") return "The text is unlike those that the model learned from.";
  return `The likeliest label, ${label}, has a confidence of ${percent(confidence, 1)}, ` +
    `and needs ${exactly(model.thresholds[label])}.`;
}

function classification(record, model) {
  const likeliest = ranked(record.probabilities);
  const predicted = [record.prediction ?? []].flat().map(String).filter(Boolean);
  const given = record.abstained ? [] : predicted;
  const names = given.flatMap((label) => [", ", labelName(label)]).slice(1);
  const headline = titled("Prediction",
    answer(...(given.length ? names : [record.abstained ? "Answer withheld" : "No label applies"])));
  if (record.abstained) {
    const fallback = predicted.length ? ` Callers get the fallback, ${predicted[0]}.` : "";
    headline.push(element("p", { className: "notice" }, whyWithheld(record, likeliest[0], model), fallback));
  } else if (record.unfamiliar) {
    headline.push(element("p", { className: "notice" }, "The text is unlike those that the model learned from."));
  }

  const shown = likeliest.filter(([label], rank) => rank < LABELS_SHOWN || given.includes(label));
  const confidences = bars(shown.map(([label, confidence], rank) => {
    const threshold = model.thresholds[label], isGiven = given.includes(label);
    const hasOwnThreshold = Array.isArray(record.prediction) || rank === 0;
    const name = [
      labelName(label),
      isGiven && element("span", { className: "tag" }, "given"),
      hasOwnThreshold && threshold > 0 && element("span", { className: "threshold soft small" }, `threshold ${exactly(threshold)}`),
    ];
    return { name, figure: percent(confidence, 1), share: confidence, mark: threshold, faint: !isGiven };
  }));

  const explained = given.length && record.explanations
    ? Object.entries(record.explanations) : [[likeliest[0][0], record.explanation]];
  return [...headline, ...titled("Confidence", confidences), ...explained.flatMap(evidence)];
}

function evidence([label, weights]) {
  const features = ranked(weights), heaviest = features[0]?.[1] || 1;
  const rows = features.map(([feature, weight]) =>
    ({ name: element("bdi", {}, feature), figure: weight.toFixed(2), share: weight / heaviest }));
  return rows.length ? titled(["Evidence for ", labelName(label)], bars(rows)) : [];
}

function normalization({ text, prediction, edits }) {
  const headline = titled("Normalized", answer(prediction));
  if (!edits.length) return [...headline, element("p", { className: "soft" }, "Nothing was changed.")];
  const characters = Array.from(text);  // offsets count code points, and a string's indices don't
  const marked = element("p", { className: "marked text", dir: "auto" });
  let position = 0;
  for (const { start, end, original, replacement } of edits) {
    marked.append(characters.slice(position, start).join(""),
      element("del", {}, original), element("ins", {}, replacement));
    position = end;
  }
  marked.append(characters.slice(position).join(""));
  const rows = edits.map(({ original, replacement, confidence }) =>
    ({ name: `${original} → ${replacement}`, figure: percent(confidence, 1), share: confidence }));
  return [...headline, ...titled("Edits", marked), ...titled("Confidence", bars(rows))];
}

/** A plugin's task has records of its own. */
function anyTask({ text, ...record }) {
  return titled("Prediction", element("pre", {}, JSON.stringify(record, null, 2)));
}

function describe(model) {
  const facts = [
    `${model.plugin}: ${model.task}`,
    model.labels && counted(model.labels.length, "label"),
    model.date && `trained ${model.date}`,
  ];
  byId("model").textContent = facts.filter(Boolean).join(" · ");
  byId("file-limits").textContent =
    `Up to ${counted(model.max_texts, "row")} and ${model.max_bytes / 1e6} MB`;
}

let latest = new AbortController();

async function update() {
  latest.abort();
  const { signal } = latest = new AbortController();
  const result = byId("result"), text = byId("text").value;
  const waiting = setTimeout(() => {
    result.replaceChildren(element("p", { className: "waiting" }, "Waiting for the server…"));
  }, WAITING_MILLISECONDS);
  showProblem(byId("problem"), "");
  let shown = [], problem;
  try {
    const model = await ask("model", null, signal);  // each time, since the server may have restarted
    describe(model);
    if (text.trim()) {
      const { predictions } = await ask("predict", { texts: [text], explain: model.explains }, signal);
      shown = ({ classification, normalization }[model.task] ?? anyTask)(predictions[0], model);
    }
  } catch (error) {
    problem = error;
  }
  clearTimeout(waiting);
  if (signal.aborted) return;  // the text has changed meanwhile
  if (problem) showProblem(byId("problem"), problem.message, !(problem.status < 500) && update);
  result.replaceChildren(...shown);
  result.ariaBusy = "false";
}

let typing;
for (const field of [byId("text"), byId("token")]) {
  field.addEventListener("input", () => {
    latest.abort();
    byId("result").ariaBusy = "true";
    clearTimeout(typing);
    typing = setTimeout(update, TYPING_MILLISECONDS);
  });
}
update();
