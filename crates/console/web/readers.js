// Each reader's state and link, and the buttons of a virtual one.

import { json } from "./api.js";
import { attempt, byId, el, facts, fill, setText } from "./dom.js";
import { counted, day, whole } from "./format.js";

/** @typedef {import("./types.js").Reader} Reader */

const DAY_MS = 86_400_000;
const WARNING_DAYS = 30;
const MOST_NAMED = 3;
const VISITORS = { genuine: "Genuine tag", clone: "Clone", replayer: "Replayer" };

/** @type {Map<string, ReturnType<typeof newCard>>} Cards stay, so that their buttons keep the focus. */
let cards = new Map();

/** @param {Reader[]} readers */
export function showReaders(readers) {
  const place = byId("readers");
  const keyed = readers.map((reader) => ({ reader, key: `${reader.virtual} ${reader.name}` }));
  if (!place.firstChild || keyed.length !== cards.size || keyed.some(({ key }) => !cards.has(key))) {
    cards = new Map(keyed.map(({ reader, key }) => [key, cards.get(key) ?? newCard(reader)]));
    fill(place, ...[...cards.values()].map((card) => card.element), readers.length === 0 && noReaders());
  }
  for (const { reader, key } of keyed) cards.get(key)?.update(reader);
  showDown(readers.filter(({ state, error }) => state !== "reading" && error).map(({ name }) => name));
  showOverload(readers.filter(({ state, air }) => state === "reading" && air.overload));
}

/**
 * Tags that are missed leave no verdict to show.
 * @param {Reader[]} readers
 */
function showOverload([first, ...others]) {
  const bar = byId("air-overload");
  const more = others.length > 0 ? ` So too at ${counted(others.length, "other reader")}.` : "";
  bar.hidden = !first;
  setText(bar, first ? `At ${first.name}, ${first.air.overload}.${more}` : "");
}

/**
 * A reader's own card may be out of sight, and a dead reader must not pass for a quiet dock.
 * @param {string[]} names
 */
function showDown(names) {
  const bar = byId("readers-down");
  const which = names.length > MOST_NAMED ? counted(names.length, "reader") : names.join(", ");
  bar.hidden = names.length === 0;
  setText(bar, which && `${which} ${names.length === 1 ? "is" : "are"} down: no tags are verified there.`);
}

function noReaders() {
  const example = el("code", {}, "tagvouch console virtual:");
  return el(
    "p",
    { className: "panel hint" },
    "There is no reader. Name one when you start the console, as in ",
    example,
    ".",
  );
}

/** @param {Reader} first */
function newCard({ name, virtual }) {
  const [state, details, count] = [el("span", {}), el("dl", { className: "facts" }), el("span", {})];
  const [round, overload] = [el("span", {}), el("p", { className: "message warn" })];
  const problem = el("p", { className: "message bad" });
  const heading = el("div", { className: "toolbar" }, el("h2", {}, name), state);
  const element = el(
    "section",
    { className: "panel stack", ariaLabel: `Reader ${name}` },
    heading,
    details,
    problem,
    overload,
    virtual && buttons(name),
  );
  let shown = "";
  /** @param {Reader} reader */
  function update({ address, tls, counts, air, ...reader }) {
    const up = reader.state === "reading";
    state.className = `state ${up ? "good" : reader.state === "down" ? "bad" : "warn"}`;
    setText(state, reader.state);
    setText(problem, up ? "" : (reader.error ?? ""));
    setText(count, whole(Object.values(counts).reduce((sum, one) => sum + one, 0)));
    setText(round, `${whole(air.round_ms)} ms, with ${counted(air.waiting, "tag")} waiting`);
    setText(overload, up ? (air.overload ?? "") : "");
    const link = JSON.stringify([address, tls, up, day(Date.now())]);
    if (link === shown) return;
    shown = link;
    const plain =
      up &&
      el(
        "span",
        { className: virtual ? "" : "warn" },
        virtual ? "Plain TCP, on this machine" : "Plain TCP: not protected",
      );
    const rows = facts({
      Address: address,
      Link: tls ? `${tls.mutual ? "Mutual " : ""}${tls.version}, ${tls.key_exchange}` : plain,
      Suite: tls?.suite,
      Certificate: tls && expiry(tls.peer_expires),
      Round: up && round,
      Verdicts: count,
    });
    fill(details, ...rows);
  }
  return { element, update };
}

/** @param {string} time */
function expiry(time) {
  const days = Math.floor((Date.parse(time) - Date.now()) / DAY_MS);
  if (days < 0) return el("span", { className: "bad" }, `Expired on ${day(time)}`);
  const soon = days < WARNING_DAYS;
  return el(
    "span",
    { className: soon ? "warn" : "" },
    `${soon ? "Renew it: expires" : "Expires"} ${day(time)}, in ${counted(days, "day")}`,
  );
}

/** @param {string} reader */
function buttons(reader) {
  const message = el("p", { className: "message", role: "status" });
  const each = Object.entries(VISITORS).map(([tag, caption]) => {
    const present = async () => `Put ${(await json("field", { body: { reader, tag } })).epc} into the field.`;
    return el("button", { onclick: () => attempt(message, present) }, caption);
  });
  return el(
    "fieldset",
    { className: "stack operator" },
    el("legend", {}, "Put into the virtual field"),
    el("div", { className: "buttons" }, ...each),
    message,
  );
}
