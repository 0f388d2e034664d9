// A page that searches the past with a form, and lists the newest results first.

import { json } from "./api.js";
import { attempt, byId, fillTable, formValues, latestOnly, say, setText, typed } from "./dom.js";
import { moment, whole } from "./format.js";

const [FIRST, MOST] = [100, 10_000];

/**
 * @param {string} page Its name, which the ids of its elements contain.
 * @param {string} path
 * @param {(answer: any) => HTMLElement[]} rowsOf
 * @param {string} absent What it says when nothing matches.
 */
export function listing(page, path, rowsOf, absent) {
  const form = typed(`${page}-filter`, HTMLFormElement);
  const [message, more] = [byId(`${page}-message`), byId(`more-${page}`)];
  const nextSignal = latestOnly();

  /** The form as a query. Its times are this browser's, and the server may be in another zone. */
  function query() {
    const values = formValues(form);
    for (const end of ["since", "until"]) if (values[end]) values[end] = new Date(values[end]).toISOString();
    return values;
  }

  /** @param {number} limit */
  function load(limit) {
    say(message, "busy", "Searching…");
    if (limit === FIRST) fillTable(byId(`${page}-rows`), [], byId(`no-${page}`), "");
    setText(byId(`${page}-extent`), "");
    more.hidden = true;
    return attempt(message, async () => {
      const answer = await json(path, { query: { ...query(), limit: String(limit) }, signal: nextSignal() });
      const rows = rowsOf(answer);
      fillTable(byId(`${page}-rows`), rows, byId(`no-${page}`), absent);
      const extent = answer.more ? `The latest ${whole(limit)}; there are more.` : `${whole(rows.length)} in all.`;
      setText(byId(`${page}-extent`), rows.length ? extent : "");
      Object.assign(more, { hidden: !answer.more || limit === MOST, onclick: () => load(Math.min(MOST, 5 * limit)) });
      if (answer.damaged) throw new Error("Part of the history is damaged, so some verdicts may be missing.");
    });
  }

  /** @param {URLSearchParams} given Values for the form, from a link. */
  function show(given) {
    if (given.size > 0) form.reset();
    for (const [name, value] of given) {
      const field = form.elements.namedItem(name);
      if (field instanceof HTMLInputElement || field instanceof HTMLSelectElement)
        field.value = field.type === "datetime-local" ? moment(value).replace(" ", "T") : value;
    }
    return load(FIRST);
  }

  form.onsubmit = (event) => {
    event.preventDefault();
    load(FIRST);
  };
  return { show, query, message };
}
