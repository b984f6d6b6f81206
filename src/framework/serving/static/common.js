// What all of Altitude's pages share: building elements, asking the server, and the token.

const PATIENCE_MILLISECONDS = 15_000;

export const byId = (id) => document.getElementById(id);
export const percent = (share, digits = 0) => `${(100 * share).toFixed(digits)}%`;
export const counted = (count, one, many = `${one}s`) =>
  `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

/** Everything reaches a page through here, and `append` never reads a string as HTML. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child || child === 0));
  return made;
}

/** A label in its own direction, which may wrap after an underscore, a dot or a slash. */
export function labelName(label) {
  const pieces = String(label).split(/(?<=[_./])/);
  return element("bdi", {}, ...pieces.flatMap((piece) => [piece, element("wbr")]));
}

/** A list of bars. Each row has a `name`, a `figure` and a `share`; perhaps a `mark` or `faint`. */
export function bars(rows) {
  const item = ({ name, figure, share, mark, faint }) =>
    element("li", { className: faint ? "faint" : "" },
      element("span", { className: "name" }, ...[name].flat()),
      element("span", { className: "figure" }, figure),
      element("div", { className: "track" },
        element("div", { className: "fill", style: `width: ${100 * Math.max(share, 0)}%` }),
        mark ? element("div", { className: "mark", style: `left: ${100 * mark}%` }) : null));
  return element("ul", { className: "bars" }, ...rows.map(item));
}

/** Show `message` in `box`, with a button if there is a `retry`. An empty one hides the box. */
export function showProblem(box, message, retry, caption = "Try again") {
  box.hidden = !message;
  box.replaceChildren(element("p", { className: "grow" }, message));
  if (retry) box.append(element("button", { type: "button", onclick: () => retry() }, caption));
}

/** The successful response of the server, or else an Error in plain words, with any `status`. */
export async function send(path, { method = "GET", body, type, signal } = {}) {
  const token = byId("token").value.trim();
  // A header holds bytes, which fetch takes as one character each.
  const bytes = String.fromCharCode(...new TextEncoder().encode(token));
  const headers = {
    ...(type && { "Content-Type": type }),
    ...(token && { Authorization: `Bearer ${bytes}` }),
  };
  const response = await fetch(path, { method, body, headers, signal }).catch(inPlainWords);
  if (response.ok) return response;
  const { status } = response;
  let { detail } = await response.json().catch(() => ({}));
  if (status === 401) {
    byId("login").hidden = false;
    detail = token ? "That token is wrong." : "Enter the server's token.";
  }
  if (typeof detail !== "string") detail = `The server failed, with status ${status}.`;
  throw Object.assign(new Error(detail), { status });
}

/** The JSON that the server answers. With a `body`, which is sent as JSON, this is a POST. */
export async function ask(path, body, signal) {
  const signals = [AbortSignal.timeout(PATIENCE_MILLISECONDS), ...(signal ? [signal] : [])];
  const content = body && { method: "POST", body: JSON.stringify(body), type: "application/json" };
  const response = await send(path, { ...content, signal: AbortSignal.any(signals) });
  return response.json().catch(inPlainWords);
}

function inPlainWords(error) {
  throw new Error(error.name === "TimeoutError"
    ? "The server isn't answering. It may be busy."
    : "The server can't be reached. Is it still running?");
}
