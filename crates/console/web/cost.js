// The Cost page: which schemes fit the time that tags spend in the field.

import { json } from "./api.js";
import { bar, legend, termTable } from "./breakdown.js";
import { attempt, badge, byId, el, fill, formValues, latestOnly, say, typed } from "./dom.js";
import { download } from "./files.js";
import { counted, millis } from "./format.js";

/** @typedef {import("./types.js").Choices} Choices */
/** @typedef {import("./types.js").Comparison} Comparison */

/** @type {Record<string, (scheme: Choices["schemes"][number]) => boolean>} */
const PRESETS = {
  Genuine: (scheme) => scheme.proves === "genuine",
  Private: (scheme) => scheme.private,
  All: () => true,
  None: () => false,
};
/** Ticking several boxes asks the server once. */
const SETTLING_MS = 250;

const form = typed("plan", HTMLFormElement);
const [profile, carrier, engine] = ["profile", "carrier", "engine"].map((id) => typed(id, HTMLSelectElement));
const message = byId("cost-message");
const downloads = new Map(
  ["svg", "csv"].map((format) => [format, typed(`download-${format}`, HTMLButtonElement)]),
);
const nextSignal = latestOnly();
let settling = 0;

export async function showCost() {
  if (profile.length > 0) return;
  await attempt(message, async () => offer(await json("cost/choices")));
  if (profile.length > 0) await compare();
}

/** @param {Choices} choices */
function offer({ schemes, engines, profiles }) {
  const boxes = schemes.map((scheme) =>
    el("input", { type: "checkbox", value: scheme.name, checked: PRESETS.Genuine(scheme) }),
  );
  fill(
    byId("schemes"),
    ...schemes.map(({ name, summary }, index) =>
      el("label", { className: "check", title: summary }, boxes[index], name),
    ),
  );
  const presets = Object.entries(PRESETS).map(([caption, wanted]) => {
    const onclick = () => {
      schemes.forEach((scheme, index) => (boxes[index].checked = wanted(scheme)));
      compare();
    };
    return el("button", { onclick }, caption);
  });
  fill(byId("presets"), ...presets);
  fill(profile, ...profiles.map(({ name }) => new Option(name, name)));
  fill(engine, ...engines.map(({ name }) => new Option(name, name)));
  const showProfile = () => {
    const { description, carriers } = profiles[profile.selectedIndex];
    const chosen = carrier.value;
    byId("profile-about").textContent = description;
    fill(carrier, ...carriers.map((name) => new Option(name, name, false, name === chosen)));
  };
  profile.onchange = showProfile;
  showProfile();
  engine.onchange = () => {
    const { khz } = engines[engine.selectedIndex];
    Object.assign(byId("khz"), { disabled: khz === null, value: khz ?? "" });
  };
}

/** The settings as they stand in the form. */
function question() {
  if (!form.reportValidity()) throw new Error("Correct the marked setting.");
  const schemes = [...byId("schemes").querySelectorAll("input")]
    .filter((box) => box.checked)
    .map((box) => box.value);
  if (schemes.length === 0) throw new Error("Tick at least one scheme.");
  return { ...formValues(form), schemes: schemes.join() };
}

async function compare() {
  clearTimeout(settling);
  const signal = nextSignal();
  say(message, "busy", "Running the schemes…");
  for (const button of downloads.values()) button.disabled = true;
  let fitting = true;
  await attempt(message, async () => {
    try {
      /** @type {Comparison} */
      const comparison = await json("cost", { query: question(), signal });
      showRanking(comparison);
      for (const button of downloads.values()) button.disabled = false;
      fitting = comparison.ranked.some(({ fits, proves }) => fits && proves === "genuine");
      return comparison.advice;
    } catch (error) {
      // The last ranking would pass for the answer to these settings.
      if (!signal.aborted)
        showRanking({ title: "Ranking", advice: "", available_ms: 0, ranked: [], left_out: [] });
      throw error;
    }
  });
  if (!fitting) message.classList.replace("good", "warn");
}

/** @param {Comparison} comparison */
function showRanking({ title, available_ms, ranked, left_out }) {
  // One very slow scheme must not flatten the rest, so its bar runs off the end.
  const slowest = Math.max(...ranked.map(({ cost }) => cost.full_ms));
  const median = ranked[ranked.length >> 1]?.cost.full_ms ?? 0;
  const scale = 1.03 * Math.min(slowest, Math.max(3 * median, 1.5 * available_ms));
  const limited = available_ms < scale;
  byId("ranking-title").textContent = title;
  byId("bars").style.setProperty("--limit", limited ? `${(100 * available_ms) / scale}%` : "200%");
  const limit =
    ranked.length > 0 &&
    el(
      "span",
      {},
      limited && el("i", { className: "limit" }),
      `${millis(available_ms)} are available for each tag`,
    );
  fill(byId("cost-legend"), ...legend(ranked.map(({ cost }) => cost)), limit);
  const rows = ranked.map(({ scheme, proves, cost, fits, expires, most_tags }) => {
    const summary = el(
      "summary",
      { className: cost.full_ms > scale ? "cut" : "" },
      el("span", {}, scheme),
      bar(cost, scale),
      el("span", { className: "number" }, millis(cost.full_ms)),
      el(
        "span",
        { className: fits ? "good" : "hint" },
        fits ? "✓ Fits" : expires ? "✕ Expires" : "✕ Too slow",
      ),
    );
    const about = el(
      "p",
      { className: "toolbar" },
      "At best",
      badge(proves),
      `The time in the field serves ${counted(most_tags, "tag")}.`,
    );
    return el("li", {}, el("details", {}, summary, about, termTable(cost)));
  });
  fill(byId("bars"), ...rows);
  const notes =
    ranked.length > 0
      ? ["The times are modelled, for one tag. Open a scheme to see its terms.", ...left_out]
      : [];
  byId("cost-notes").textContent = notes.join("\n");
}

// It asks with the form's settings, since the ranking on the page may still be for earlier ones.
for (const [format, button] of downloads)
  button.onclick = () => attempt(message, () => download("cost", { ...question(), format }, `ranking.${format}`));
form.onchange = () => {
  clearTimeout(settling);
  settling = setTimeout(compare, SETTLING_MS);
};
form.onsubmit = (event) => {
  event.preventDefault();
  compare();
};
