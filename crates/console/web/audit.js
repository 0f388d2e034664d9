// The Audit page: who changed the site, when and why.

import { el, tableRow } from "./dom.js";
import { moment } from "./format.js";
import { historyLink } from "./history.js";
import { listing } from "./listing.js";

/** @param {import("./types.js").AuditEntry} entry */
function row({ time, actor, via, action, epc, detail, reason }) {
  const who = el("span", {}, el("bdi", {}, actor), " ", el("span", { className: "hint" }, via === "token" ? "token" : "system user"));
  const what = el("span", {}, epc && historyLink(epc), " ", el("bdi", {}, detail));
  return tableRow(el("strong", {}, action), who, el("time", {}, moment(time)), what, el("bdi", {}, reason ?? "–"));
}

export const showAudit = listing("audit", "audit", ({ entries }) => entries.map(row), "No entry matches.").show;
