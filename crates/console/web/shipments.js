// The Shipments page: the list, one report, and adding a shipping notice.

import { change, json } from "./api.js";
import { attempt, badge, byId, el, fill, fillTable, latestOnly, onSubmit, reasonFor, say, tableRow, typed } from "./dom.js";
import { download, upload } from "./files.js";
import { counted, moment, whole } from "./format.js";
import { historyLink } from "./history.js";

/** @typedef {import("./types.js").Shipment} Shipment */
/** @typedef {import("./types.js").Report} Report */

const OUTCOMES = /** @type {const} */ (["genuine", "identified", "counterfeit", "revoked", "unproven", "missing", "extra"]);
const FORMS = { "Page to print": "html", CSV: "csv", JSON: "json" };
const REFRESH_MS = 2000;
const MOST_PROBLEMS = 500;
const MOST_SHIPMENTS = 1000;

const nextSignal = latestOnly();
const [nameField, fileField] = ["notice-name", "notice-file"].map((id) => typed(id, HTMLInputElement));
/** @type {string | null} */
let chosen = null;
let limit = 50;
let timer = 0;
/** What is drawn. Drawing the same again would take the focus from a button. */
let drawn = "";

/** @param {URLSearchParams} query */
export function showShipments(query) {
  chosen = query.get("name");
  byId("report").hidden = true;
  drawn = "";
  fill(byId("report-message"));
  return refresh();
}

async function refresh() {
  clearTimeout(timer);
  if (byId("shipments").hidden) return;
  const [signal, start] = [nextSignal(), performance.now()];
  await attempt(byId("shipments-message"), async () => {
    /** @type {{shipments: Shipment[], more: boolean}} */
    const { shipments, more } = await json("shipments", { query: { limit: String(limit) }, signal });
    /** @type {Report | undefined} */
    const report = chosen ? await json("shipments/report", { query: { name: chosen }, signal }) : undefined;
    const state = JSON.stringify([shipments, more, report?.summary, report?.problems.slice(0, MOST_PROBLEMS)]);
    if (state === drawn) return;
    drawn = state;
    fillTable(byId("shipment-rows"), shipments.map(row), byId("no-shipments"), "No shipment has been added yet.");
    byId("more-shipments").hidden = !more || limit === MOST_SHIPMENTS;
    if (report) drawReport(report, !shipments.find(({ name }) => name === chosen)?.closed);
  });
  // Very long lists are asked for less often.
  if (!signal.aborted) timer = setTimeout(refresh, REFRESH_MS + 10 * (performance.now() - start));
}

/** @param {string} name */
const address = (name) => `#shipments?${new URLSearchParams({ name })}`;

/** @param {Shipment} shipment */
function row({ name, added, closed, passed, summary }) {
  const link = el("a", { href: address(name) }, el("bdi", {}, name));
  const result = el("span", { className: passed ? "good" : "" }, passed && "✓ ", summary);
  return tableRow(link, closed ? "Closed" : "Open", el("time", {}, moment(added)), result);
}

/**
 * @param {Report} report
 * @param {boolean} isOpen
 */
function drawReport(report, isOpen) {
  const { shipment: name, passed, summary, problems } = report;
  const message = byId("report-message");
  byId("report").hidden = false;
  byId("report-title").textContent = name;
  say(byId("report-result"), passed ? "good" : "bad", `${passed ? "Passed" : "Not passed"}: ${summary}`);
  const count = (/** @type {typeof OUTCOMES[number]} */ outcome) =>
    el("div", { className: report[outcome].length ? "" : "none" }, el("dt", {}, badge(outcome)), el("dd", {}, whole(report[outcome].length)));
  fill(byId("report-counts"), ...OUTCOMES.map(count));
  const rows = problems
    .slice(0, MOST_PROBLEMS)
    .map(({ outcome, epc, label, pallet, reason }) =>
      tableRow(badge(outcome), el("bdi", {}, label ?? "–"), historyLink(epc), el("bdi", {}, pallet ?? "–"), reason),
    );
  const more = problems.length - rows.length;
  if (more > 0) rows.push(el("tr", {}, el("td", { colSpan: 5 }, `And ${whole(more)} more, which the downloads have.`)));
  byId("problems").replaceChildren(...rows);
  byId("problem-table").hidden = rows.length === 0;

  const save = (/** @type {string} */ format) => download("shipments/report", { name, format }, `${name}.${format}`);
  const forms = Object.entries(FORMS).map(([caption, format]) =>
    el("button", { onclick: () => attempt(message, () => save(format)) }, caption),
  );
  const close = async () => {
    const query = await reasonFor(`Close ${name}? Its report can then no longer change.`, "Close shipment");
    if (!query) return;
    say(message, "busy", "Closing…");
    await attempt(message, () => change("shipments/close", { query: { ...query, name } }).then(refresh));
  };
  fill(byId("report-actions"), ...forms, isOpen && el("button", { className: "operator", onclick: close }, "Close shipment"));
}

byId("more-shipments").onclick = () => {
  limit = Math.min(MOST_SHIPMENTS, 4 * limit);
  refresh();
};

fileField.onchange = () => (nameField.value ||= fileField.files?.[0]?.name.replace(/\.\w+$/, "") ?? "");

onSubmit(typed("notice", HTMLFormElement), byId("notice-message"), async (values) => {
  const file = fileField.files?.[0];
  if (!file) return;
  const query = { ...values, name: values.name.trim(), file: file.name };
  const { name, items, pallets, notes } = await upload("shipments", file, query, typed("notice-bad", HTMLTableElement));
  typed("notice", HTMLFormElement).reset();
  location.hash = address(name);
  refresh();
  const on = pallets ? ` on ${counted(pallets, "pallet")}` : "";
  return [`Expecting ${counted(items, "item")}${on}.`, ...notes].join("\n");
});
