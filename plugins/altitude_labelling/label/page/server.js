// Talking to the server. Every answer brings an overview, which all the views follow.

import { ask, byId, showProblem } from "./common.js";

export let overview;
const listeners = [];
let sent = 0, applied = 0;

/** Call `listener` whenever what `part` takes from the overview has changed. */
export function follow(part, listener) {
  listeners.push({ part, listener });
}

export async function request(path, body) {
  const turn = ++sent, answer = await ask(`api/${path}`, body);
  if (answer.overview && turn > applied) {
    [overview, applied] = [answer.overview, turn];
    for (const each of listeners) {
      const seen = JSON.stringify(each.part(overview));
      if (seen !== each.seen) each.listener(overview);
      each.seen = seen;
    }
  }
  return answer;
}

/** Run `action`. If it fails, say so after `lead`, and offer to run it again. */
export async function attempt(lead, action) {
  showProblem(byId("problem"), "");
  try {
    await action();
  } catch (error) {
    const retry = error.retry === undefined ? () => attempt(lead, action) : error.retry;
    showProblem(byId("problem"), `${lead} ${error.message}`, retry, error.caption);
  }
}

/** Store a `change` of a text. If another tab has changed that text, offer to overwrite it. */
export async function saveChange(change) {
  try {
    return await request("label", change);
  } catch (error) {
    if (error.status === 409) {
      const overwrite = () => request("label", { ...change, tab: null, overwrite: true });
      error.retry = change.labels && (() => attempt("Not saved.", overwrite));
      error.caption = "Use mine instead";
    }
    throw error;
  }
}
