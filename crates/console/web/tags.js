// The Tags page: search, enrolment and revocation.

import { change, json } from "./api.js";
import { attempt, badge, byId, el, fill, latestOnly, onSubmit, reasonFor, say, setText, tableRow, typed } from "./dom.js";
import { upload } from "./files.js";
import { counted, whole } from "./format.js";
import { historyLink } from "./history.js";

/** @typedef {import("./types.js").Tag} Tag */

const TYPING_MS = 200;

const search = typed("tag-search", HTMLInputElement);
const [rows, message] = [byId("tag-rows"), byId("tags-message")];
const nextSignal = latestOnly();
let typing = 0;

export const showTags = () => load("");

/** @param {string} after The last EPC that is shown already, if any. */
function load(after) {
  return attempt(message, async () => {
    const given = Object.entries({ q: search.value.trim(), after }).filter(([, value]) => value);
    /** @type {{tags: Tag[], next: string | null, enrolled: number}} */
    const { tags, next, enrolled } = await json("tags", {
      query: Object.fromEntries(given),
      signal: nextSignal(),
    });
    if (!after) fill(rows);
    rows.append(...tags.map(tagRow));
    byId("tag-table").hidden = !rows.firstChild;
    setText(byId("no-tags"), rows.firstChild ? "" : enrolled ? "No tag matches." : "No tag is enrolled yet.");
    byId("tag-count").textContent = `${whole(rows.children.length)} of ${counted(enrolled, "tag")}`;
    Object.assign(byId("more-tags"), { hidden: !next, onclick: () => load(next ?? "") });
  });
}

/** @param {Tag} tag */
function tagRow({ epc, label, scheme, status }) {
  const [standing, action] = [el("span", {}), el("button", { className: "small operator" })];
  // Beside its row, since the top of a long list is out of sight.
  const progress = el("p", { className: "message", role: "status" });
  let revoked = status === "revoked";
  const show = () => {
    fill(standing, revoked ? badge("revoked") : "Active");
    action.textContent = revoked ? "Reinstate" : "Revoke";
    action.ariaLabel = `${action.textContent} ${epc}`;
  };
  action.onclick = async () => {
    const name = label ? `${label} (${epc})` : epc;
    const question = revoked
      ? `Reinstate ${name}? It can then pass as genuine again.`
      : `Revoke ${name}? Every reader will then report it as revoked.`;
    const query = await reasonFor(question, revoked ? "Reinstate" : "Revoke");
    if (!query) return;
    say(progress, "busy", revoked ? "Reinstating…" : "Revoking…");
    await attempt(progress, async () => {
      revoked = (await change(`tags/${epc}/${revoked ? "reinstate" : "revoke"}`, { query })).status === "revoked";
      show();
    });
    progress.scrollIntoView({ block: "nearest" });
  };
  show();
  return tableRow(historyLink(epc), el("div", {}, el("bdi", {}, label ?? "–"), progress), scheme, standing, action);
}

search.oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(showTags, TYPING_MS);
};

onSubmit(typed("enrol", HTMLFormElement), byId("enrol-message"), async (values) => {
  const file = typed("enrol-file", HTMLInputElement).files?.[0];
  if (!file) return;
  const query = { ...values, name: file.name };
  const { added, replaced, unchanged, notes } = await upload("tags", file, query, typed("bad-table", HTMLTableElement));
  await showTags();
  const outcome = `${values.dry_run ? "Would enrol" : "Enrolled"} ${counted(added, "new tag")}; ${whole(replaced)} replaced, ${whole(unchanged)} unchanged.`;
  return [outcome, ...notes].join("\n");
});
