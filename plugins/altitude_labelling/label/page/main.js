// The three views, and the line that sums up the progress.

import { byId, percent } from "./common.js";
import * as label from "./label.js";
import * as progress from "./progress.js";
import * as review from "./review.js";
import { attempt, follow, overview, request } from "./server.js";

const VIEWS = { label, review, progress };
const POLL_MILLISECONDS = 1_000;

function openView() {
  // A file that is labelled throughout was opened for review.
  const usual = overview.labelled === overview.texts ? "review" : "label";
  const name = Object.hasOwn(VIEWS, location.hash.slice(1)) ? location.hash.slice(1) : usual;
  for (const each in VIEWS) byId(`${each}-view`).hidden = each !== name;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  return VIEWS[name].open();
}

function open() {
  attempt("", async () => {
    if (!overview) await request("overview");
    await openView();
    byId("login").hidden = true;
  });
}

/** The model learns in the background, and other tabs label too. */
async function poll() {
  if (overview && !document.hidden) await request("overview").catch(() => {});
  setTimeout(poll, POLL_MILLISECONDS);
}

follow(({ labelled, curve }) => [labelled, curve.at(-1)], ({ labelled, texts, curve }) => {
  const last = curve.at(-1);
  byId("summary").textContent = `${labelled.toLocaleString("en")} of ${texts.toLocaleString("en")} labelled` +
    (last?.total >= progress.FEWEST_FOR_ESTIMATE ? ` · accuracy ${percent(last.low).slice(0, -1)}–${percent(last.high)}` : "");
});

addEventListener("hashchange", open);
byId("token").addEventListener("input", open);
open();
poll();
