// The labels given, likeliest mistakes first. A changed row keeps its place until the list reloads.

import { byId, element, labelName } from "./common.js";
import { attempt, follow, overview, request, saveChange } from "./server.js";

const PAGE = 30;
let start = 0, latest = 0, saving = Promise.resolve();

const classOptions = () => overview.classes.map(({ name }) => new Option(name, name));
const button = (className, onclick, ...content) => element("button", { type: "button", className, onclick }, ...content);

function row(item) {
  const controls = element("div", { className: "row" });
  const listed = element("li", {}, element("p", { className: "text", dir: "auto" }, item.text), controls);

  function change(labels) {
    const send = async () => {
      await saveChange({ id: item.id, labels, previous: item.labels, checked: true, skipped: !labels });
      listed.dataset.changed = true;
      Object.assign(item, { labels, checked: true, proposed: null });
    };
    // In order, and redrawn even after a failure, so that the row shows what is on disk.
    saving = saving.then(() => attempt("Not saved.", () => send().finally(draw)));
  }

  function chooser() {
    const labels = item.labels ?? [], several = overview.multilabel;
    const prompt = several || !item.labels ? [new Option(several ? "Add a label…" : "No label", "")] : [];
    const select = element("select", { ariaLabel: several ? "Add a label" : "Label" }, ...prompt, ...classOptions());
    select.value = !several && labels[0] || "";
    select.onchange = () => select.value && change(several ? [...labels, select.value] : [select.value]);
    const chips = several ? [...new Set(labels)].map((name) => Object.assign(
      button("", () => change(labels.filter((other) => other !== name)), labelName(name), " ×"),
      { ariaLabel: `Remove the label ${name}` })) : [];
    return [...chips, select];
  }

  function draw() {
    const hadFocus = controls.contains(document.activeElement);
    const note = !item.labels ? "removed" : item.checked ? "checked" : item.scoring && "for scoring";
    controls.replaceChildren(...[
      ...chooser(),
      item.proposed && button("proposal", () => change(item.proposed), "Change to ", labelName(item.proposed.join(", ") || "no label")),
      item.proposed && !item.checked && button("quiet", () => change(item.labels), "Keep"),
      item.labels && button("quiet", () => change(null), "Remove"),
      note && element("span", { className: "tag" }, note),
    ].filter(Boolean));
    if (hadFocus) controls.querySelector("select").focus();
  }

  draw();
  return listed;
}

async function load(from) {
  const label = byId("review-class").value, turn = ++latest;
  const query = new URLSearchParams({ search: byId("review-search").value, start: from, ...(label && { label }) });
  const { total, items } = await request(`review?${query}`);
  if (turn !== latest) return;
  start = from;
  byId("review-list").replaceChildren(...items.map(row));
  byId("review-range").textContent = total
    ? `${start + 1} to ${start + items.length} of ${total.toLocaleString("en")}` : "No labelled text is found.";
  byId("review-previous").disabled = !start;
  byId("review-next").disabled = start + items.length >= total;
}

/** Rows that were checked have gone to the end of the list, and the rest have moved up. */
function turnPage(direction) {
  const untouched = [...byId("review-list").children].filter((each) => !each.dataset.changed).length;
  attempt("", () => load(Math.max(start + (direction > 0 ? untouched : -PAGE), 0)));
  scrollTo(0, 0);
}

byId("review-search").oninput = byId("review-class").onchange = () => attempt("", () => load(0));
byId("review-previous").onclick = () => turnPage(-1);
byId("review-next").onclick = () => turnPage(1);

follow(({ classes }) => classes.map(({ name }) => name), () => {
  byId("review-class").replaceChildren(new Option("All classes", ""), ...classOptions());
});

export const open = () => load(0);
