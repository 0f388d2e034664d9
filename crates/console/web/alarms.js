// Counterfeit and revoked tags, and tags in two places, that nobody has acknowledged. The server keeps
// them, for every screen.

import { change } from "./api.js";
import { attempt, badge, byId, confirmed, el, fill, icon, say, setText, simulatedMark, typed } from "./dom.js";
import { counted, moment, whole } from "./format.js";
import { historyLink, showHistory } from "./history.js";

/** @typedef {import("./types.js").Alarms} Alarms */
/** @typedef {import("./types.js").Verification} Verification */

const dialog = typed("alarms", HTMLDialogElement);
const message = byId("alarms-message");
let shown = "";

/**
 * @param {Alarms} alarms
 * @param {boolean} isKnown False while the history is still being read, or cannot be.
 */
export function showAlarms(alarms, isKnown) {
  const state = JSON.stringify([alarms, isKnown]);
  if (state === shown) return;
  shown = state;
  const { count, newest, tags } = alarms;
  setText(byId("alarm-count"), count > 99 ? "99+" : count ? String(count) : "");
  drawHero(alarms, isKnown);
  const none = count === 0 && el("li", { className: "empty" }, "Every alarm has been acknowledged.");
  fill(byId("alarm-list"), ...tags.map((alarm) => entry(alarm, newest)), none);
  setText(byId("alarms-extent"), count > tags.length ? `And ${counted(count - tags.length, "more tag")}.` : "");
  byId("acknowledge-all").hidden = count === 0;
  byId("acknowledge-all").onclick = async () => {
    if (await confirmed(`Acknowledge the alarms of ${counted(count, "tag")}?`, "Acknowledge")) acknowledge(newest);
  };
}

/**
 * @param {Alarms} alarms
 * @param {boolean} isKnown
 */
function drawHero({ count, newest, tags: [alarm] }, isKnown) {
  const place = byId("alarm");
  place.className = `hero ${alarm?.verdict ?? ""}`;
  if (!alarm) {
    const text = isKnown ? "No unacknowledged alarm" : "Not known yet";
    return fill(place, el("div", {}, el("p", {}, "Alarm"), el("p", { className: "headline" }, text)));
  }
  const { verdict, label, epc, time, reader, reason, simulated } = alarm;
  const headline = el(
    "button",
    { className: "headline", title: "Show its history", onclick: () => showHistory(epc) },
    el("strong", {}, alarm.two_places ? "Two places" : verdict),
    el("bdi", {}, label ?? epc),
  );
  const when = el("p", {}, simulated && simulatedMark(), `Alarm · ${moment(time)} · ${reader}`);
  const all = count > 1 && el("button", { onclick: () => dialog.showModal() }, `All ${whole(count)}`);
  fill(
    place,
    el("div", {}, icon(verdict)),
    el("div", { className: "words" }, when, headline, el("p", {}, reason)),
    el("div", { className: "stack small" }, acknowledgement(alarm, newest), all),
  );
}

/**
 * @param {Verification} alarm
 * @param {string | null} newest
 */
function entry(alarm, newest) {
  const { verdict, label, epc, time, reader, simulated, two_places: places } = alarm;
  return el(
    "li",
    { className: "toolbar small" },
    el(
      "div",
      {},
      el("p", { className: "toolbar" }, badge(verdict), simulated && simulatedMark(), el("bdi", {}, label)),
      historyLink(epc),
      places && el("p", {}, "Two places: ", el("bdi", {}, places.place), " and ", el("bdi", {}, places.other_place)),
      el("p", { className: "hint" }, `${moment(time)} · ${reader}`),
    ),
    acknowledgement(alarm, newest),
  );
}

/**
 * @param {Verification} alarm
 * @param {string | null} newest
 */
function acknowledgement({ epc }, newest) {
  const onclick = () => acknowledge(newest, epc);
  return el("button", { className: "operator", ariaLabel: `Acknowledge ${epc}`, onclick }, "Acknowledge");
}

/**
 * @param {string | null} until The newest alarm that this screen knows of. A later one stays.
 * @param {string} [epc] Without it, every tag's.
 */
async function acknowledge(until, epc) {
  say(message, "busy", "Acknowledging…");
  await attempt(message, async () => {
    showAlarms((await change("alarms/acknowledge", { body: { until, epc } })).alarms, true);
  });
  if (message.textContent && !dialog.open) dialog.showModal();
}
