// Builds the page from nodes and text. No string is ever parsed as HTML.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Partial<HTMLElementTagNameMap[K]>} properties
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[K]}
 */
export function el(tag, properties, ...children) {
  const element = document.createElement(tag);
  // Otherwise it would also submit the form that it is in.
  if (tag === "button") element.setAttribute("type", "button");
  Object.assign(element, properties);
  fill(element, ...children);
  return element;
}

/**
 * Replaces an element's children with those of these that exist.
 * @param {Element} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...children.filter((child) => child !== false && child != null));
}

/**
 * @template {Element} T
 * @param {string} id
 * @param {new () => T} type
 */
export function typed(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new Error(`the page has no ${type.name} #${id}`);
  return element;
}

/** @param {string} id */
export const byId = (id) => typed(id, HTMLElement);

/**
 * Keeps the text node, and leaves unchanged text alone, which spares layout work.
 * @param {Element} element One that holds only text.
 * @param {string} text
 */
export function setText(element, text) {
  const node = element.firstChild;
  if (!(node instanceof Text) || !text) element.textContent = text;
  else if (node.data !== text) node.data = text;
}

/**
 * A copy of a symbol's shapes, which is much quicker to style than a `<use>` of it.
 * @param {string} name
 */
export function icon(name) {
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  svg.ariaHidden = "true";
  svg.setAttribute("viewBox", "0 0 24 24");
  for (const shape of document.getElementById(`i-${name}`)?.children ?? []) svg.append(shape.cloneNode());
  return svg;
}

/**
 * A verdict as a shape and a word. Its colour only repeats them.
 * @param {string} verdict
 */
export const badge = (verdict) => el("span", { className: `badge ${verdict}` }, icon(verdict), verdict);

/** Marks a verdict that a virtual reader or card gave. */
export const simulatedMark = () => el("span", { className: "simulated" }, "simulated");

/**
 * The terms and values of a description list, leaving out those with no value.
 * @param {Record<string, Child>} values
 */
export function facts(values) {
  const given = Object.entries(values).filter(([, value]) => value);
  return given.flatMap(([term, value]) => [el("dt", {}, term), el("dd", {}, value)]);
}

/**
 * Shows a table's rows, or else says in `place` that it has none.
 * @param {HTMLElement} body
 * @param {HTMLElement[]} rows
 * @param {HTMLElement} place
 * @param {string} absent
 */
export function fillTable(body, rows, place, absent) {
  body.replaceChildren(...rows);
  body.closest("table")?.toggleAttribute("hidden", rows.length === 0);
  setText(place, rows.length === 0 ? absent : "");
}

/** @param {Child[]} cells */
export const tableRow = (...cells) => el("tr", {}, ...cells.map((cell) => el("td", {}, cell)));

/**
 * @param {HTMLElement} place
 * @param {"good" | "warn" | "bad" | "busy"} tone
 * @param {string} text
 */
export function say(place, tone, text) {
  place.className = `message ${tone}`;
  place.textContent = text;
}

/**
 * Runs a job, and shows in `place` what it returns or why it failed.
 * @param {HTMLElement} place
 * @param {() => Promise<string | void>} job
 */
export async function attempt(place, job) {
  try {
    say(place, "good", (await job()) ?? "");
  } catch (error) {
    if (!isAborted(error)) say(place, "bad", messageOf(error));
  }
}

/** @param {unknown} error */
export const isAborted = (error) => error instanceof DOMException && error.name === "AbortError";

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/**
 * Handles a form's submissions, one at a time.
 * @param {HTMLFormElement} form
 * @param {HTMLElement} place
 * @param {(values: Record<string, string>, action: string) => Promise<string | void>} job
 */
export function onSubmit(form, place, job) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    say(place, "busy", "Working…");
    const { submitter } = event;
    await attempt(place, () => job(formValues(form, submitter), submitter?.getAttribute("value") ?? ""));
    form.ariaBusy = null;
  });
}

/**
 * A form's fields that are not empty.
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} [submitter]
 * @returns {Record<string, string>}
 */
export function formValues(form, submitter) {
  const entries = [...new FormData(form, submitter)].map(([name, value]) => [name, String(value)]);
  return Object.fromEntries(entries.filter(([, value]) => value));
}

/**
 * Shows a dialog until the user closes it.
 * @param {HTMLDialogElement} dialog
 * @returns {Promise<string>} The value of the button that closed it, if one did.
 */
export function showDialog(dialog) {
  // A close event can come after the dialog has been opened again. So the showing before gets its
  // answer now, and its event is not taken for this one's.
  dialog.dispatchEvent(new Event("close"));
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      if (!dialog.open) resolve(dialog.returnValue);
    };
  });
}

/**
 * Asks before an act.
 * @param {string} question
 * @param {string} act
 * @returns {Promise<boolean>}
 */
export async function confirmed(question, act, asksWhy = false) {
  const dialog = typed("confirm", HTMLDialogElement);
  byId("confirm-why").hidden = !asksWhy;
  byId("confirm-no").onclick = () => dialog.close();
  byId("confirm-text").textContent = question;
  byId("confirm-yes").textContent = act;
  return (await showDialog(dialog)) === "yes";
}

/**
 * Asks before an act that the audit trail records.
 * @param {string} question
 * @param {string} act
 * @returns {Promise<Record<string, string> | undefined>} A query with any reason, if the user agreed.
 */
export async function reasonFor(question, act) {
  const field = typed("confirm-reason", HTMLInputElement);
  let reason = "";
  const answer = confirmed(question, act, true);
  field.value = "";
  field.addEventListener("input", () => (reason = field.value.trim()), { signal: nextReason() });
  if (await answer) return reason ? { reason } : {};
}

const nextReason = latestOnly();

/** Returns a function that aborts the request before, and gives the signal for the next. */
export function latestOnly() {
  let controller = new AbortController();
  return () => {
    controller.abort();
    controller = new AbortController();
    return controller.signal;
  };
}
