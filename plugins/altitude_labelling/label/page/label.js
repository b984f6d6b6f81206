// One text at a time. The page moves on only when the server has its label on disk.

import { byId, element, labelName } from "./common.js";
import { attempt, follow, overview, request, saveChange } from "./server.js";

const DIGITS = "1234567890";
// A reload keeps its text, since it keeps the tab's name.
const tab = sessionStorage.tab ??= Math.random().toString(36).slice(2);
const search = byId("search");
const changes = [];  // that this tab has made, for undoing
let item, chosen = new Set(), choices = [], current = -1, busy = false;

const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").replace(/[\s_-]+/g, " ").toLowerCase();

/** The classes on offer. While all have a key they keep their places, for the fingers' sake. */
function offered() {
  const typed = search.value.trim(), wanted = folded(typed);
  const likeliest = overview.classes.length > DIGITS.length && item.suggestion?.likeliest || [];
  const rank = ({ name }) => {
    if (wanted && folded(name) === wanted) return -1;
    return likeliest.includes(name) ? likeliest.indexOf(name) : likeliest.length + !folded(name).startsWith(wanted);
  };
  const found = overview.classes
    .filter(({ name, description }) => wanted.split(" ").every((word) => folded(`${name} ${description}`).includes(word)))
    .sort((a, b) => rank(a) - rank(b));
  const isNew = typed && !found.some(({ name }) => folded(name) === wanted);
  return isNew ? [...found, { name: typed, isNew }] : found;
}

function drawChoices() {
  if (!item) return;
  const focused = [...byId("choices").children].indexOf(document.activeElement);
  choices = offered();
  const suggested = item.suggestion?.labels ?? [];
  const buttons = choices.map((choice, position) => element("button", {
    type: "button",
    className: position === current ? "current" : "",
    title: choice.description ?? "",
    ariaPressed: overview.multilabel ? String(chosen.has(choice.name)) : null,
    onclick: () => choose(choice),
  },
  !search.value && position < DIGITS.length && element("kbd", { ariaHidden: "true" }, DIGITS[position]),
  element("span", { className: "name" }, choice.isNew && "Add the class ", labelName(choice.name),
    choices.length <= DIGITS.length && choice.description && element("small", { dir: "auto" }, choice.description)),
  suggested.includes(choice.name) && element("span", { className: "tag" }, "suggested")));
  const hint = element("p", { className: "soft" }, "There are no classes yet. Type a name to add the first.");
  byId("choices").replaceChildren(...(buttons.length ? buttons : [hint]));
  buttons[focused]?.focus();
  buttons[current]?.scrollIntoView({ block: "nearest" });
  byId("save").hidden = !overview.multilabel;
  byId("save").textContent = chosen.size ? `Save ${chosen.size}` : "None applies";
  byId("keys").textContent = `Number keys choose · letters search · Enter ${overview.multilabel ? "saves" : "takes the suggestion"}`;
}

function clearSearch() {
  search.value = "";
  current = -1;
  byId("text").focus({ preventScroll: true });
}

function show(next, labels = []) {
  item = next;
  chosen = new Set(labels);
  byId("question").hidden = !item;
  byId("finished").hidden = Boolean(item);
  byId("undo").disabled = byId("undo-last").disabled = !changes.length;
  if (!item) return;
  byId("text").textContent = item.text;
  byId("scoring").hidden = !item.scoring;
  byId("text").scrollTop = byId("choices").scrollTop = 0;
  clearSearch();
  drawChoices();
}

/** One step at a time: a key that is pressed meanwhile was meant for the text that is leaving. */
async function step(lead, action) {
  if (busy) return;
  await attempt(lead, async () => {
    if (busy) return;
    byId("question").ariaBusy = String(busy = true);
    try {
      await action();
    } catch (error) {
      if (error.status === 409) show((await request(`next?tab=${tab}`)).item);
      throw error;
    } finally {
      byId("question").ariaBusy = String(busy = false);
    }
  });
}

/** Give the text these `labels`, or with null skip it. */
function answer(labels) {
  const change = { id: item.id, labels, previous: null, skipped: !labels, tab };
  return step("Not saved.", async () => {
    const next = (await saveChange(change)).item;
    changes.push(change);
    byId("saved").replaceChildren(...(labels ? ["Saved: ", labelName(labels.join(", ") || "no label")] : ["Skipped"]));
    show(next);
  });
}

function undo() {
  const last = changes.at(-1);
  if (!last) return;
  step("Not undone.", async () => {
    const reverted = { id: last.id, labels: null, previous: last.labels, undo: true, tab };
    const again = await saveChange(reverted).catch((error) => {
      if (error.status === 409) changes.pop();
      throw error;
    });
    changes.pop();
    byId("saved").textContent = "Undone";
    show(again.item, overview.multilabel && last.labels || []);
  });
}

async function choose({ name, isNew }) {
  if (busy) return;
  if (isNew) {
    let added;
    await step("Not added.", async () => { added = await request("classes", { name }); });
    return added && choose(added);
  }
  if (!overview.multilabel) return answer([name]);
  if (!chosen.delete(name)) chosen.add(name);
  if (search.value) clearSearch();
  drawChoices();
}

function onEnter() {
  if (choices[current]) choose(choices[current]);
  else if (overview.multilabel) answer([...chosen]);
  else if (item.suggestion) answer(item.suggestion.labels);
}

function move(by) {
  current = Math.min(Math.max(current + by, 0), choices.length - 1);
  drawChoices();
}

/** What a key does, if anything. While a search is being typed, digits and arrows are part of it. */
function actionOf({ key, code, target, ctrlKey, metaKey, altKey }) {
  const typing = search.value !== "";
  if (ctrlKey || metaKey) return key === "z" && !typing && undo;
  if (altKey) return null;
  if (key === "ArrowLeft") return !typing && undo;
  if (!item) return null;
  if (key === "ArrowRight") return !typing && (() => answer(null));
  if (key === "ArrowDown" || key === "ArrowUp") return () => move(key === "ArrowDown" ? 1 : -1);
  if (key === "Escape") return () => { clearSearch(); drawChoices(); };
  if (key === "Enter") return !target.closest("a, button") && onEnter;
  if (target === search || key.length !== 1 || key === " ") return null;
  // On some layouts the row of digits types other characters, and digits need Shift.
  const digit = DIGITS.includes(key) ? key : code.match(/^Digit(\d)$/)?.[1];
  if (key === "/" && !digit) return () => search.focus();  // for a name that starts with a digit
  const choice = !typing && digit && choices[DIGITS.indexOf(digit)];
  if (choice) return () => choose(choice);
  search.focus();  // where the letter then lands
  return null;
}

document.addEventListener("keydown", (event) => {
  if (byId("label-view").hidden || event.target === byId("token") || event.isComposing) return;
  const action = actionOf(event);
  if (!action) return;
  event.preventDefault();
  // A key that is held down would label texts unseen.
  if (!event.repeat || ["ArrowDown", "ArrowUp"].includes(event.key)) action();
});
search.addEventListener("input", () => {
  current = search.value.trim() ? 0 : -1;
  drawChoices();
});
byId("save").onclick = () => answer([...chosen]);
byId("skip").onclick = () => answer(null);
byId("undo").onclick = byId("undo-last").onclick = undo;
byId("unskip").onclick = () => attempt("", async () => { await request("unskip", {}); await open(); });

follow(({ classes, multilabel }) => [classes.map(({ name }) => name), multilabel], drawChoices);
follow(({ output }) => output, ({ output }) => { byId("saved").textContent = `Labels are saved in ${output}`; });
follow(({ skipped }) => skipped, ({ skipped }) => { byId("unskip").hidden = !skipped; });

export async function open() {
  show((await request(`next?tab=${tab}`)).item);
}
