// The Live page. Events only mark it as stale; it is drawn at most once a frame.

import { showAlarms } from "./alarms.js";
import { follow } from "./api.js";
import { handleDock } from "./dock.js";
import { badge, byId, el, fill, icon, setText, simulatedMark, typed } from "./dom.js";
import { counted, figure, moment, whole } from "./format.js";
import { showHistory } from "./history.js";
import { Journal } from "./journal.js";
import { showReaders } from "./readers.js";
import { RowList } from "./rows.js";

/** @typedef {import("./types.js").Verification} Verification */
/** @typedef {import("./types.js").Status} Status */

const VERDICTS = ["genuine", "identified", "counterfeit", "revoked", "unknown", "inconclusive"];
const DAY_MS = 86_400_000;
const TREND_POINTS = 60;
/** The rate is the mean over this many reports of the status, which come once a second. */
const RATE_POINTS = 4;
/** Large type that changed colour at every batch would flash, and could not be read. */
const HERO_DWELL_MS = 500;

const journal = new Journal();
const search = typed("live-search", HTMLInputElement);
const readerChoice = typed("live-reader", HTMLSelectElement);
const list = new RowList(byId("rows"), {
  redraw: showLive,
  hold,
  release,
  open: ({ epc }) => showHistory(epc),
});
const tiles = new Map(VERDICTS.map((verdict) => [verdict, newTile(verdict)]));
const drawLatest = hero(byId("latest"), "Latest verdict", "Waiting for a tag");

/** @type {{rows: import("./journal.js").Rows, passed: number} | undefined} */
let paused;
/** @type {Verification | undefined} */
let latest;
/** @type {string | null} Where the counts begin. */
let countedSince = null;
/** @type {{time: number, total: number}[]} */
let totals = [];
let missed = 0;
let stale = false;

/** @param {() => void} onLink Called whenever the server has been reached again. */
export function startLive(onLink) {
  search.oninput = readerChoice.onchange = applyFilter;
  byId("look-back").onclick = lookBack;
  byId("pause").onclick = () => (paused ? release() : hold());
  let isLinked = false;
  const status = (/** @type {Status} */ news) => {
    if (!isLinked) onLink();
    isLinked = true;
    handleStatus(news);
  };
  follow({ verifications: handleVerifications, missed: handleMissed, status, dock: handleDock }, () => {
    isLinked = false;
    showLink(false);
    handleDock(undefined);
  });
}

/** @returns {void} */
export function showLive() {
  if (stale) return;
  stale = true;
  requestAnimationFrame(draw);
}

function draw() {
  stale = false;
  if (byId("live").hidden) return;
  if (!journal.scan()) return showLive();
  const rows = paused?.rows ?? journal;
  list.draw(rows);
  drawLatest(latest);
  const newer = paused ? journal.passed - paused.passed : 0;
  setText(byId("pause"), paused ? `Resume${newer ? ` (${whole(newer)} new)` : ""}` : "Pause");
  byId("pause").classList.toggle("primary", !!paused);
  setText(byId("shown"), `${whole(rows.length)} of the last ${whole(journal.held)}`);
  byId("no-rows").hidden = rows.length > 0;
  const absent = journal.held ? "None of the verdicts on this page matches." : "New verdicts appear here as they arrive.";
  setText(byId("no-rows-text"), absent);
}

function hold() {
  const wasMoving = !paused;
  paused ??= { rows: journal.snapshot(), passed: journal.passed };
  showLive();
  return wasMoving;
}

function release() {
  paused = undefined;
  list.reset();
  showLive();
}

function pressed() {
  return VERDICTS.filter((verdict) => tiles.get(verdict)?.button.ariaPressed === "true");
}

/** The tiles count further back than the list reaches, so the same filter is offered on the history. */
function lookBack() {
  const filter = { verdict: pressed().join(), reader: readerChoice.value, since: countedSince ?? "" };
  location.hash = `#past?${new URLSearchParams(Object.entries(filter).filter(([, value]) => value))}`;
  return false;
}

function applyFilter() {
  const verdicts = new Set(pressed());
  const [reader, text] = [readerChoice.value, search.value.trim()];
  const pattern = new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i");
  const digits = text.replace(/[\s:]/g, "").toUpperCase() || text;
  journal.setFilter(
    (event) =>
      (verdicts.size === 0 || verdicts.has(event.verdict)) &&
      (!reader || event.reader === reader) &&
      (!text ||
        event.epc.includes(digits) ||
        pattern.test(event.verdict) ||
        pattern.test(event.reader) ||
        pattern.test(event.label ?? "") ||
        pattern.test(event.reason) ||
        pattern.test(event.uri ?? "")),
  );
  release();
}

/** @param {Verification[]} events */
function handleVerifications(events) {
  journal.add(events);
  latest = events.at(-1) ?? latest;
  showLive();
}

/** @param {{count: number}} gap */
function handleMissed({ count }) {
  missed += count;
  const text = `This page fell behind and missed ${counted(missed, "verdict")}. The counts and each tag’s history have them.`;
  const dismiss = () => ((missed = 0), fill(byId("missed")));
  fill(byId("missed"), text, el("button", { className: "link", onclick: dismiss }, "Dismiss"));
}

/** @param {Status} status */
function handleStatus({ time, since, counts, simulated_apart, alarms, history_error, readers }) {
  showLink(true);
  countedSince = since;
  const isWholeDay = since && Date.parse(time) - Date.parse(since) > DAY_MS - 60_000;
  const period = since && (isWholeDay ? "Verdicts in the last 24 hours" : `Verdicts since ${moment(since)}`);
  setText(byId("period"), period ?? "Counting the stored verdicts…");
  byId("history-error").hidden = !history_error;
  setText(byId("history-error"), history_error ? `Counts and alarms are out of date: ${history_error}` : "");
  showAlarms(alarms, !!since && !history_error);
  for (const [verdict, { button, count, simulated }] of tiles) {
    setText(count, since ? whole(counts[verdict]) : "…");
    setText(simulated, simulated_apart[verdict] ? `${whole(simulated_apart[verdict])} simulated` : "");
    button.classList.toggle("some", counts[verdict] > 0);
  }
  // Beside a real reader, the rate is of real verdicts, as the tiles are.
  const real = readers.filter(({ address }) => address !== "virtual:");
  const given = (real.length > 0 ? real : readers).flatMap((reader) => Object.values(reader.counts));
  showRate(
    Date.parse(time),
    given.reduce((sum, count) => sum + count, 0),
  );
  showReaders(readers);
  const listed = new Set([...readerChoice.options].map((option) => option.value));
  for (const { name } of readers.filter(({ name }) => !listed.has(name)))
    for (const list of [readerChoice, byId("reader-names")]) list.append(new Option(name, name));
}

/**
 * @param {number} time
 * @param {number} total
 */
function showRate(time, total) {
  // A total falls when the server has restarted.
  const earlier = totals.filter((point) => point.total <= total && point.time < time);
  totals = [...earlier, { time, total }].slice(-TREND_POINTS);
  const rates = totals.map((point, index) => {
    const before = totals[Math.max(0, index - RATE_POINTS)];
    return (1000 * (point.total - before.total)) / (point.time - before.time || 1);
  });
  setText(byId("rate"), figure(Math.round(10 * rates[rates.length - 1]) / 10));
  const peak = Math.max(1, ...rates);
  const line = [...Array(TREND_POINTS - rates.length).fill(0), ...rates].map(
    (rate, x) => `${x},${19 - (18 * rate) / peak}`,
  );
  typed("trend", SVGPolylineElement).setAttribute("points", line.join(" "));
}

/** @param {boolean} up */
function showLink(up) {
  byId("connection").className = `state ${up ? "good" : "bad"}`;
  setText(byId("connection"), up ? "Online" : "Offline");
  byId("outage").hidden = up;
}

/** @param {string} verdict */
function newTile(verdict) {
  const count = el("strong", {}, "0");
  const simulated = el("span", { className: "simulated" });
  const button = el(
    "button",
    { className: `tile ${verdict}`, ariaPressed: "false" },
    badge(verdict),
    count,
    simulated,
  );
  button.onclick = () => {
    button.ariaPressed = String(button.ariaPressed !== "true");
    applyFilter();
  };
  byId("tiles").append(button);
  return { button, count, simulated };
}

/**
 * Returns a function that shows one verdict large enough to read from across a dock.
 * @param {HTMLElement} place
 * @param {string} caption
 * @param {string} absent
 */
function hero(place, caption, absent) {
  const [picture, when, word, name, reason] = [
    el("div", {}),
    el("p", {}, caption),
    el("strong", {}),
    el("bdi", {}, absent),
    el("p", {}),
  ];
  fill(place, picture, el("div", {}, when, el("p", { className: "headline" }, word, name), reason));
  /** @type {Verification | undefined} */
  let shown;
  let dwelling = false;
  /** @param {Verification | undefined} event */
  return (event) => {
    if (!event || event === shown || dwelling) return;
    dwelling = true;
    setTimeout(() => {
      dwelling = false;
      showLive();
    }, HERO_DWELL_MS);
    if (event.verdict !== shown?.verdict) {
      place.className = `hero ${event.verdict}`;
      fill(picture, icon(event.verdict));
      setText(word, event.verdict);
    }
    shown = event;
    const line = `${caption} · ${moment(event.time)} · ${event.reader}`;
    fill(when, event.simulated && simulatedMark(), line);
    setText(name, event.label ?? event.epc);
    setText(reason, event.reason);
  };
}
