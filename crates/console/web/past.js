// The History page: stored verdicts, by verdict, reader, tag and time.

import { attempt, badge, byId, el, simulatedMark, tableRow } from "./dom.js";
import { download } from "./files.js";
import { moment } from "./format.js";
import { historyLink } from "./history.js";
import { listing } from "./listing.js";

/** @param {import("./types.js").Verification} event */
function row({ verdict, label, epc, time, reader, reason, simulated }) {
  const name = el("span", {}, el("bdi", {}, label ?? "–"), " ", simulated && simulatedMark());
  return tableRow(badge(verdict), name, historyLink(epc), el("time", {}, moment(time)), reader, reason);
}

const { show, query, message } = listing("past", "history", ({ events }) => events.map(row), "No stored verdict matches.");

export const showPast = show;

byId("export").onclick = () => attempt(message, () => download("history", { ...query(), format: "csv" }, "history.csv"));
