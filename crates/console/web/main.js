// Signing in, the theme, and the choice of page.

import { farewell, json, keepToken, signOut, storedToken } from "./api.js";
import { showAudit } from "./audit.js";
import { showCards } from "./cards.js";
import { showCost } from "./cost.js";
import { showDock } from "./dock.js";
import { attempt, byId, onSubmit, say, typed } from "./dom.js";
import { showLive, startLive } from "./live.js";
import { showPast } from "./past.js";
import { showShipments } from "./shipments.js";
import { showTags } from "./tags.js";

const THEME = "tagvouch-theme";
/** @type {[string, (query: URLSearchParams) => unknown][]} */
const SHOWN_BY = [
  ["live", showLive],
  ["dock", showDock],
  ["shipments", showShipments],
  ["past", showPast],
  ["tags", showTags],
  ["cards", showCards],
  ["cost", showCost],
  ["audit", showAudit],
];
const PAGES = new Map(SHOWN_BY);

function showPage() {
  const [wanted, query] = location.hash.slice(1).split("?");
  const current = PAGES.has(wanted) ? wanted : "live";
  for (const name of PAGES.keys()) byId(name).hidden = name !== current;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.getAttribute("href") === `#${current}` ? "page" : null;
    if (link.ariaCurrent) document.title = `${link.childNodes[1].textContent} · tagvouch`;
  }
  PAGES.get(current)?.(new URLSearchParams(query));
}

function enter() {
  byId("sign-in").hidden = true;
  byId("shell").hidden = false;
  addEventListener("hashchange", showPage);
  showPage();
  startLive(learnRole);
}

/** A viewer is not offered what the server would refuse. */
async function learnRole() {
  root.dataset.role = (await json("me").catch(() => undefined))?.role ?? root.dataset.role ?? "";
}

/** Trades the code of a sign-in link for a token. The code is in the fragment, which no log sees. */
async function useLink() {
  const code = /^#code=(\w+)$/.exec(location.hash)?.[1];
  if (!code) return;
  history.replaceState(null, "", "#live");
  keepToken((await json("session", { token: code, body: {} })).token, true);
}

const root = document.documentElement;
root.dataset.theme = localStorage.getItem(THEME) ?? "";
byId("theme").onclick = () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  root.dataset.theme = next === system ? "" : next;
  localStorage.setItem(THEME, root.dataset.theme);
};

byId("sign-out").onclick = signOut;
onSubmit(typed("sign-in-form", HTMLFormElement), byId("sign-in-message"), async () => {
  const field = typed("token", HTMLInputElement);
  const token = field.value.trim();
  root.dataset.role = (await json("me", { token })).role;
  keepToken(token, typed("stay", HTMLInputElement).checked);
  field.value = "";
  enter();
});

// A link that is pasted over this page's own address loads nothing by itself.
addEventListener("hashchange", () => location.hash.startsWith("#code=") && location.reload());
addEventListener("keydown", (event) => {
  const search = document.querySelector("main:not([hidden]) [type=search]");
  const typing = event.target instanceof HTMLInputElement || event.target instanceof HTMLTextAreaElement;
  if (event.key !== "/" || typing || !(search instanceof HTMLElement)) return;
  event.preventDefault();
  search.focus();
});

await attempt(byId("sign-in-message"), useLink);
if (storedToken()) {
  enter();
} else {
  if (farewell() && !byId("sign-in-message").textContent) say(byId("sign-in-message"), "warn", farewell());
  byId("sign-in").hidden = false;
  byId("token").focus();
}
