// The Dock page: each portal's pass, large enough to read from a forklift.

import { badge, byId, el, fill, icon, simulatedMark } from "./dom.js";
import { moment, whole } from "./format.js";

/** @typedef {import("./types.js").Pass} Pass */
/** @typedef {import("./types.js").Portal} Portal */

/** The gravest first. */
const PROBLEMS = ["counterfeit", "revoked", "extra", "unproven", "missing"];
const MOST_NAMED = 6;

/** @type {Portal[] | undefined} */
let portals;
let isOnline = false;
/** @type {string | null} The one portal that this display is for, if it is. */
let chosen = null;

/** @param {URLSearchParams} query */
export function showDock(query) {
  chosen = query.get("portal");
  draw();
}

/** @param {{portals: Portal[]} | undefined} news Nothing, if the server cannot be reached. */
export function handleDock(news) {
  isOnline = !!news;
  portals = news?.portals ?? portals;
  draw();
}

function draw() {
  if (byId("dock").hidden || !portals) return;
  const own = portals.filter(({ name }) => name === chosen);
  const shown = own.length > 0 ? own : portals;
  byId("no-portals").hidden = portals.length > 0;
  // A link that is replaced in the middle of a press would miss it, so only the boards change.
  const wall = byId("portals");
  const names = JSON.stringify(shown.map(({ name }) => name));
  if (wall.dataset.names !== names) {
    wall.dataset.names = names;
    fill(wall, ...shown.map(({ name }) => frame(name, shown.length > 1)));
  }
  shown.forEach((portal, at) => {
    const { tone, parts } = board(portal);
    wall.children[at].className = `portal ${tone}`;
    fill(wall.children[at].children[1], ...parts);
  });
}

/**
 * @param {string} name
 * @param {boolean} hasOthers
 */
function frame(name, hasOthers) {
  const href = `#dock?${new URLSearchParams({ portal: name })}`;
  const title = hasOthers ? el("a", { href, title: "Show this portal alone" }, name) : name;
  return el("section", { ariaLabel: `Portal ${name}` }, el("h2", {}, title), el("div", { className: "board" }));
}

/**
 * Green lasts only as long as its lamp, lest the next driver take it for theirs. Red stays.
 * @param {Portal} portal
 */
function board({ down, lamp, current, last }) {
  if (!isOnline) return notice("blind", "inconclusive", "No connection", "Do not rely on this display.");
  if (current) return lamp ? passing("red", "counterfeit", "Stop", current) : passing("busy", "live", "Reading", current);
  if (down.length > 0) return notice("blind", "inconclusive", "Not reading", `Down: ${down.join(", ")}`);
  if (last?.result === "failed") return passing("red", "counterfeit", "Stop", last, true);
  if (last && lamp === "green") return passing("green", "genuine", "Go", last, true);
  return notice("idle", "dock", "Ready", last ? `Last: ${place(last)} passed, ${moment(last.time)}` : "No pass yet");
}

/** @param {Pass} pass */
const place = ({ shipment, pallet }) => [shipment, pallet].filter(Boolean).join(" · ");

/**
 * @param {string} picture
 * @param {string} word
 */
const headline = (picture, word) => el("p", { className: "word", role: "status" }, icon(picture), word);

/**
 * @param {string} tone
 * @param {string} picture
 * @param {string} word
 * @param {string} text
 */
function notice(tone, picture, word, text) {
  return { tone, parts: [el("div", {}, headline(picture, word), el("p", { className: "where" }, text))] };
}

/**
 * @param {string} tone
 * @param {string} picture
 * @param {string} word
 * @param {Pass} pass
 */
function passing(tone, picture, word, pass, isOver = false) {
  const { counts, epcs, labels, listed, reason } = pass;
  const good = counts.genuine + counts.identified;
  // While most are still to come, a list of them would only flicker.
  const isNamed = (/** @type {string} */ outcome) =>
    isOver || PROBLEMS.indexOf(outcome) < 2 || (listed > 0 && listed - good <= MOST_NAMED);
  const outcomes = PROBLEMS.filter(isNamed);
  const named = outcomes.flatMap((outcome) => epcs[outcome].map((epc) => ({ outcome, epc }))).slice(0, MOST_NAMED);
  const more = outcomes.reduce((sum, outcome) => sum + counts[outcome], 0) - named.length;
  const line = (/** @type {{outcome: string, epc: string}} */ { outcome, epc }) =>
    el("li", {}, badge(outcome), labels[epc] && el("bdi", {}, labels[epc]), el("span", { className: "mono" }, epc));
  const result = el(
    "div",
    {},
    headline(picture, word),
    listed > 0 && el("p", { className: "score" }, `${whole(good)} of ${whole(listed)}`),
    el("p", { className: "where" }, pass.simulated && simulatedMark(), el("bdi", {}, place(pass))),
    isOver && el("p", { className: "why" }, tone === "red" && `${reason} · `, moment(pass.time)),
  );
  const list = named.length > 0 && el("ol", {}, ...named.map(line), more > 0 && el("li", {}, `and ${whole(more)} more`));
  return { tone, parts: [result, list] };
}
