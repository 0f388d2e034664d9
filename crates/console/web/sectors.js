// The map of a card's memory.

import { byId, el, fill } from "./dom.js";
import { capitalised } from "./format.js";

/** @typedef {import("./types.js").Block} Block */

const STATES = { blank: "Blank", data: "Holds data", reserved: "Maker’s data or keys", unreadable: "No key" };
/** An NTAG has no sectors, so its pages are shown in fours. */
const PAGES_IN_A_ROW = 4;

/**
 * @param {Block} block
 * @returns {keyof typeof STATES}
 */
function stateOf({ for_data, hex }) {
  if (!for_data) return "reserved";
  if (hex.includes("?")) return "unreadable";
  return /^0+$/.test(hex) ? "blank" : "data";
}

/**
 * @param {Block[]} map
 * @param {string} unit What the card calls one.
 * @param {HTMLInputElement} field The number of the one to work on, which the map marks and sets.
 */
export function showMap(map, unit, field) {
  const about = el("p", { className: "about hint", role: "status" });
  const nameOf = (/** @type {Block} */ block) => `${capitalised(unit)} ${block.block}`;
  /** Puts the details under the unit's own row, where they are in sight however long the map is. */
  const mark = (/** @type {number} */ chosen) => {
    const cells = [...byId("map").querySelectorAll("button")];
    cells.forEach((cell, index) => (cell.ariaPressed = String(index === chosen)));
    if (!map[chosen]) return about.remove();
    fill(about, `${nameOf(map[chosen])}: ${map[chosen].access}`, el("code", {}, map[chosen].hex));
    cells[chosen].closest(".sector")?.after(about);
  };
  /** @param {Block} block */
  const cell = (block) => {
    const state = stateOf(block);
    const onclick = () => {
      mark(block.block);
      about.scrollIntoView({ block: "nearest" });
      if (block.for_data) field.value = String(block.block);
    };
    return el(
      "button",
      { className: `unit ${state}`, ariaLabel: `${nameOf(block)}: ${STATES[state]}`, tabIndex: -1, onclick },
      String(block.block),
    );
  };
  const groups = Map.groupBy(map, ({ block, sector }) => sector ?? Math.floor(block / PAGES_IN_A_ROW));
  const row = (/** @type {Block[]} */ blocks) =>
    el(
      "div",
      { className: "sector" },
      el("span", {}, String(blocks[0].sector ?? "")),
      el("div", {}, ...blocks.map(cell)),
    );
  fill(byId("map"), ...[...groups.values()].map(row));
  const keys = Object.entries(STATES).map(([state, name]) =>
    el("span", {}, el("b", { className: `unit ${state}` }), name),
  );
  fill(byId("map-legend"), ...(map.length > 0 ? keys : []));
  field.oninput = () => mark(field.valueAsNumber);
  mark(field.valueAsNumber);
  moveByArrows([...byId("map").querySelectorAll("button")]);
}

/**
 * Makes the blocks one stop for the Tab key.
 * @param {HTMLElement[]} cells
 */
function moveByArrows(cells) {
  /** @type {Record<string, number | undefined>} */
  const steps = { ArrowRight: 1, ArrowLeft: -1, ArrowDown: 4, ArrowUp: -4 };
  cells.forEach((cell, index) => {
    cell.tabIndex = index === 0 ? 0 : -1;
    cell.onkeydown = (press) => {
      const next = cells[index + (steps[press.key] ?? NaN)];
      if (!next) return;
      press.preventDefault();
      next.focus();
    };
  });
}
