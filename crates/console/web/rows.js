// A list of any length that has elements only for the rows in view.

import { badge, el, fill, setText, simulatedMark } from "./dom.js";
import { moment } from "./format.js";

/** @typedef {import("./types.js").Verification} Verification */

export class RowList {
  /** @type {import("./journal.js").Rows} */
  #rows = [];
  /** @type {HTMLElement[]} */
  #pool = [];
  /** @type {WeakMap<Element, Verification>} */
  #shown = new WeakMap();
  #canvas = el("div", { role: "presentation" });
  #view;
  #selected = -1;
  #rowHeight = 1;
  #height = 0;
  #top = 0;
  /** Whether the rows are held only because the user touched or scrolled them. */
  #isHeldByReach = false;

  /**
   * @param {HTMLElement} view
   * @param {{redraw(): void, hold(): boolean, release(): void, open(event: Verification): Promise<void>}} owner
   *   It is told to hold the rows still when the user reaches for one, and says whether they were moving.
   */
  constructor(view, owner) {
    this.#view = view;
    view.append(this.#canvas);
    // Measured only when they change, so that drawing never forces a layout.
    new ResizeObserver(() => {
      this.#rowHeight = parseFloat(getComputedStyle(view).lineHeight);
      this.#height = view.clientHeight;
      this.#top = view.scrollTop;
      owner.redraw();
    }).observe(view);
    view.onscroll = () => {
      this.#top = view.scrollTop;
      if (this.#top > 0) this.#isHeldByReach = owner.hold() || this.#isHeldByReach;
      else if (this.#isHeldByReach) owner.release();
      owner.redraw();
    };
    let wasMoving = false;
    view.onpointerdown = () => {
      wasMoving = owner.hold();
      this.#isHeldByReach ||= wasMoving;
    };
    // A touch that turns out to scroll gives no click, and may have scrolled only the page.
    view.onpointercancel = () => wasMoving && view.scrollTop <= 0 && owner.release();
    view.onclick = async ({ target }) => {
      // Read before the wait, in which another press may find the rows held.
      const resumes = wasMoving;
      const row = target instanceof Element && target.closest(".row");
      const event = row && this.#shown.get(row);
      if (row && event) {
        this.#selected = Number(row.ariaPosInSet) - 1;
        owner.redraw();
        await owner.open(event);
      }
      if (resumes && this.#top === 0) owner.release();
    };
    view.onkeydown = (press) => {
      const page = Math.floor(this.#height / this.#rowHeight);
      /** @type {Record<string, number | undefined>} */
      const steps = {
        ArrowDown: 1,
        ArrowUp: -1,
        PageDown: page,
        PageUp: -page,
        End: Infinity,
        Home: -Infinity,
      };
      const step = steps[press.key];
      const event = this.#rows.at(Math.max(this.#selected, 0));
      if (step !== undefined) {
        owner.hold();
        this.#isHeldByReach = false;
        this.#select(this.#selected + step);
        owner.redraw();
      } else if (press.key === "Enter" && event) owner.open(event);
      else if (press.key === "Escape") owner.release();
      else return;
      press.preventDefault();
    };
  }

  /** Goes back to the top, with nothing selected. */
  reset() {
    this.#isHeldByReach = false;
    this.#selected = -1;
    this.#view.scrollTop = this.#top = 0;
  }

  /** @param {import("./journal.js").Rows} rows */
  draw(rows) {
    this.#rows = rows;
    this.#canvas.style.height = `${rows.length * this.#rowHeight}px`;
    const first = Math.max(0, Math.floor(this.#top / this.#rowHeight) - 2);
    const count = Math.max(0, Math.min(rows.length - first, Math.ceil(this.#height / this.#rowHeight) + 5));
    while (this.#pool.length < count) this.#pool.push(this.#canvas.appendChild(newRow(this.#pool.length)));
    while (this.#pool.length > count) this.#pool.pop()?.remove();
    this.#view.removeAttribute("aria-activedescendant");
    this.#pool.forEach((row, place) => {
      const index = first + place;
      const event = rows.at(index);
      row.style.top = `${index * this.#rowHeight}px`;
      row.ariaPosInSet = String(index + 1);
      row.ariaSetSize = String(rows.length);
      row.ariaSelected = String(index === this.#selected);
      if (index === this.#selected) this.#view.setAttribute("aria-activedescendant", row.id);
      if (!event || this.#shown.get(row) === event) return;
      this.#shown.set(row, event);
      fillRow(row, event);
    });
  }

  /** @param {number} index */
  #select(index) {
    this.#selected = Math.max(0, Math.min(this.#rows.length - 1, index));
    const top = this.#selected * this.#rowHeight;
    this.#view.scrollTop = Math.min(top, Math.max(this.#top, top + this.#rowHeight - this.#height));
    this.#top = this.#view.scrollTop;
  }
}

/** @param {number} place */
function newRow(place) {
  const names = ["time", "verdict", "label", "epc mono", "reader", "reason"];
  const [time, verdict, label, ...rest] = names.map((className) => el("span", { className }));
  label.append(el("bdi", {}));
  return el("div", { role: "option", id: `row-${place}` }, time, verdict, label, ...rest);
}

/**
 * @param {HTMLElement} row
 * @param {Verification} event
 */
function fillRow(row, event) {
  const [time, verdict, label, epc, reader, reason] = row.children;
  if (verdict.textContent !== event.verdict) {
    row.className = `row ${event.verdict}`;
    fill(verdict, badge(event.verdict));
  }
  setText(time, moment(event.time));
  const [name, mark] = label.children;
  setText(name, event.label ?? "–");
  if (!event.simulated) mark?.remove();
  else if (!mark) label.append(simulatedMark());
  setText(epc, event.epc);
  setText(reader, event.reader);
  setText(reason, event.reason);
}
