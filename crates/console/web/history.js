// One tag: what is enrolled, and its verdicts with their reasons and costs.

import { json } from "./api.js";
import { bar, termTable } from "./breakdown.js";
import {
  attempt,
  badge,
  byId,
  el,
  facts,
  fill,
  latestOnly,
  say,
  setText,
  showDialog,
  simulatedMark,
  typed,
} from "./dom.js";
import { counted, millis, moment } from "./format.js";

/** @typedef {import("./types.js").Verification} Verification */

const [FIRST, MOST] = [50, 1000];

const dialog = typed("history", HTMLDialogElement);
const nextSignal = latestOnly();
/** Whether the next step back in the browser's history is our own. */
let isSteppingBack = false;

// The dialog has an entry of its own in the browser's history, so that Back closes it.
addEventListener("popstate", () => {
  if (!isSteppingBack && !dialog.open) return;
  if (isSteppingBack && dialog.open) history.pushState("tag", "");
  else dialog.close();
  isSteppingBack = false;
  // The browser is about to go to the page's fragment, which takes the focus away.
  const focused = document.activeElement;
  if (focused instanceof HTMLElement) setTimeout(() => focused.focus({ preventScroll: true }));
});

/** @param {string} epc */
export const historyLink = (epc) =>
  el("button", { className: "link mono", title: "Show its history", onclick: () => showHistory(epc) }, epc);

/**
 * @param {string} epc
 * @returns {Promise<void>} When the user has closed it.
 */
export async function showHistory(epc) {
  byId("history-title").textContent = epc;
  for (const part of ["facts", "extent", "events"]) fill(byId(`history-${part}`));
  byId("history-alarms").hidden = byId("more-history").hidden = true;
  load(epc, FIRST);
  if (history.state !== "tag") history.pushState("tag", "");
  await showDialog(dialog);
  if (dialog.open || isSteppingBack || history.state !== "tag") return;
  isSteppingBack = true;
  history.back();
}

/**
 * @param {string} epc
 * @param {number} limit
 */
function load(epc, limit) {
  say(byId("history-message"), "busy", "Loading…");
  attempt(byId("history-message"), async () => {
    const query = limit === FIRST ? undefined : { limit: String(limit) };
    /** @type {import("./types.js").TagHistory} */
    const found = await json(`tags/${epc}/history`, { query, signal: nextSignal() });
    const { tag, events, more, earlier_alarms, damaged } = found;
    byId("history-title").textContent = tag?.label ?? events[0]?.label ?? epc;
    const mono = (/** @type {string | null | undefined} */ text) =>
      text && el("span", { className: "mono" }, text);
    const status = tag?.status ?? "not enrolled";
    const details = { EPC: mono(epc), URI: mono(events[0]?.uri), TID: mono(tag?.tid), Scheme: tag?.scheme };
    fill(byId("history-facts"), ...facts({ ...details, Status: status }));
    byId("history-alarms").hidden = earlier_alarms.length === 0;
    fill(byId("history-earlier"), ...earlier_alarms.map(entry));
    const all = limit === MOST ? " The History page has them all." : "";
    setText(byId("history-extent"), more ? `The latest ${counted(limit, "verdict")}; there are more.${all}` : "");
    const none = events.length === 0 && el("li", { className: "empty" }, "No reader has seen this tag yet.");
    fill(byId("history-events"), ...events.map(entry), none);
    const onclick = () => load(epc, Math.min(MOST, 5 * limit));
    Object.assign(byId("more-history"), { hidden: !more || limit === MOST, onclick });
    if (damaged) throw new Error("Part of the history is damaged, so some verdicts may be missing.");
  });
}

/**
 * @param {Verification} event
 * @param {number} index
 */
function entry({ verdict, time, reader, antenna, rssi_dbm, reason, simulated, cost, cost_of }, index) {
  const where = [
    moment(time),
    reader,
    antenna != null && `antenna ${antenna}`,
    rssi_dbm != null && `${rssi_dbm} dBm`,
  ];
  return el(
    "li",
    { className: "stack" },
    el(
      "p",
      { className: "toolbar" },
      badge(verdict),
      simulated && simulatedMark(),
      el("span", { className: "hint" }, where.filter(Boolean).join(" · ")),
    ),
    el("p", {}, reason),
    cost &&
      el(
        "details",
        { open: index === 0 },
        el(
          "summary",
          {},
          `${cost_of === "run" ? "This run cost" : "A run of its scheme costs"} ${millis(cost.full_ms)}`,
        ),
        bar(cost, cost.full_ms),
        termTable(cost),
      ),
  );
}
