// The Cards page: text in blocks as in the paper, and sealed records.

import { json } from "./api.js";
import { showBadge, wireBadge } from "./badge.js";
import { Connection, showLog } from "./connection.js";
import {
  attempt,
  byId,
  confirmed,
  el,
  fill,
  formValues,
  isAborted,
  messageOf,
  onSubmit,
  say,
  tableRow,
  typed,
} from "./dom.js";
import { capitalised, counted } from "./format.js";
import { showMap } from "./sectors.js";

/** Bytes that are not UTF-8, or control characters other than white space and padding. */
const GARBLED = /\uFFFD|[^\P{Cc}\s\0]/u;

const [plain, sealed] = ["plain", "sealed"].map((id) => typed(id, HTMLFormElement));
const [block, length] = ["block", "length"].map((id) => typed(id, HTMLInputElement));
const [text, ciphertext] = ["text", "ciphertext"].map((id) => typed(id, HTMLTextAreaElement));
const overwriteBoxes = ["replace-data", "erase", "ndef-replace"].map((id) => typed(id, HTMLInputElement));
const reader = typed("card-reader", HTMLSelectElement);
const messages = ["card-message", "plain-message", "sealed-message", "badge-message", "ndef-message"].map(byId);
const [cardMessage, plainMessage, sealedMessage] = messages;

/** @type {Connection | undefined} */
let connection;
/** Whether Text holds what the user has typed and not written, rather than what is on the card. */
let isTextTyped = false;
/** What the card calls a unit of its memory. */
let unit = "block";

export async function showCards() {
  try {
    /** @type {{readers: string[], warning: string | null}} */
    const { readers, warning } = await json("cards/readers");
    const chosen = reader.value;
    fill(reader, ...readers.map((name) => new Option(name, name, false, name === chosen)));
    if (chosen && reader.value !== chosen) disconnect();
    // Anything may have happened to the card while another page was shown.
    if (connection?.uid) await refresh(connection);
    if (warning) say(cardMessage, "warn", warning);
  } catch (error) {
    say(cardMessage, "bad", messageOf(error));
  }
}

function connected() {
  if (!connection) throw new Error("Connect to a card first.");
  return connection;
}

/** @param {boolean} isConnected */
function enable(isConnected) {
  for (const fieldset of byId("cards").querySelectorAll("fieldset")) fieldset.disabled = !isConnected;
}

function disconnect() {
  connection?.close();
  connection = undefined;
  enable(false);
  drawMap([]);
  showBadge(undefined);
  showLog([], []);
  forgetText();
  hideRecords();
  withdrawConsent();
  for (const message of messages) fill(message);
}

/** A tick is for the next act on the card that is connected, whether or not that act succeeds. */
function withdrawConsent() {
  for (const box of overwriteBoxes) box.checked = false;
}

/**
 * Runs an operation. If it fails, the card may have changed or gone, so the page looks again.
 * @param {Connection} card
 * @param {string} route
 * @param {object} fields
 */
async function operate(card, route, fields) {
  withdrawConsent();
  return card.operate(route, fields).catch(async (error) => {
    if (!isAborted(error)) await refresh(card);
    throw error;
  });
}

/**
 * Replaces all that the page shows of the card with what it holds now.
 * @param {Connection} card
 * @returns {Promise<string>} A sentence on the records, if they are listed.
 */
async function refresh(card, listsRecords = !byId("record-table").hidden) {
  forgetText();
  hideRecords();
  try {
    drawMap((await card.ask("connect", {})).map);
  } catch (error) {
    if (isAborted(error)) return "";
    disconnect();
    say(cardMessage, "warn", `Card ${card.uid} cannot be reached any more. Connect again.`);
    return "";
  }
  if (!listsRecords) return "";
  // If they are gone or do not open, there is nothing to list. Open says why.
  return card.ask("records/list", { passphrase: passphrase() }).then(showRecords, () => "");
}

/** @param {import("./types.js").Block[]} map */
const drawMap = (map) => showMap(map, unit, block);
const passphrase = () => formValues(sealed).passphrase;

function forgetText() {
  ciphertext.value = "";
  if (!isTextTyped) text.value = "";
}

/** @param {{text: string, ciphertext: string}} transfer */
function showText(transfer) {
  ciphertext.value = transfer.ciphertext.replace(/.{32}(?=.)/g, "$&\n");
  text.value = transfer.text;
  isTextTyped = false;
}

function hideRecords() {
  byId("record-table").hidden = true;
  fill(byId("records"));
}

/** @param {{records: {name: string, bytes: number}[], free_bytes: number, uid: string}} listing */
function showRecords({ records, free_bytes, uid }) {
  byId("record-table").hidden = records.length === 0;
  fill(byId("records"), ...records.map(recordRow));
  return `${counted(records.length, "record")}, and ${counted(free_bytes, "byte")} free, on card ${uid}.`;
}

/** @param {{name: string, bytes: number}} record */
function recordRow({ name, bytes }) {
  const card = connected();
  const place = el("bdi", {});
  const show = async () => {
    const { value, hex } = await operate(card, "records/get", { name, passphrase: passphrase() });
    fill(place, value ?? el("code", {}, hex));
  };
  const remove = async () => {
    if (!(await confirmed(`Remove the record ${name} from card ${card.uid}?`, "Remove"))) return;
    await operate(card, "records/remove", { name, passphrase: passphrase() });
    fill(plainMessage);
    return `Removed. ${await refresh(card, true)}`;
  };
  fill(
    place,
    el(
      "button",
      { className: "link", onclick: () => attempt(sealedMessage, show) },
      `Show ${counted(bytes, "byte")}`,
    ),
  );
  return tableRow(
    el("bdi", {}, name),
    place,
    el("button", { className: "small", onclick: () => attempt(sealedMessage, remove) }, "Remove"),
  );
}

/**
 * Left to itself, Enter in any field presses the form's first button, whatever was typed.
 * @param {HTMLFormElement} form
 * @param {(field: HTMLInputElement) => void} act
 */
function onEnter(form, act) {
  form.onkeydown = (press) => {
    if (press.key !== "Enter" || press.isComposing || !(press.target instanceof HTMLInputElement)) return;
    press.preventDefault();
    act(press.target);
  };
}

reader.onchange = disconnect;
text.oninput = () => {
  isTextTyped = text.value !== "";
  length.value = String(new TextEncoder().encode(text.value).length || 16);
};

onEnter(plain, () => {
  if (!isTextTyped) return byId("read").click();
  say(plainMessage, "warn", "Press Write to store the text, or Read to replace it with the card’s.");
});
onEnter(sealed, ({ name }) => byId(name === "passphrase" ? "open-records" : "save-record").click());

onSubmit(typed("card-connect", HTMLFormElement), cardMessage, async () => {
  disconnect();
  say(cardMessage, "busy", "Working…");
  connection = new Connection();
  const card = await connection.operate("connect", {});
  unit = card.unit;
  for (const name of byId("cards").querySelectorAll(".unit-name")) {
    name.textContent = name.matches(".first") ? capitalised(unit) : unit;
  }
  drawMap(card.map);
  showBadge(card);
  enable(true);
  return `Connected: ${card.kind}, UID ${card.uid}.`;
});

wireBadge({
  uid: () => connected().uid,
  operate: (route, fields) => operate(connected(), route, fields),
  refresh: () => refresh(connected()),
});

onSubmit(plain, plainMessage, async ({ cipher, key, overwrite }, action) => {
  const card = connected();
  const place = { block: block.valueAsNumber };
  if (action === "authenticate") {
    const { used_a_key } = await operate(card, action, place);
    const name = `${unit} ${place.block}`;
    return used_a_key ? `A known key opens ${name}.` : `No key was used: the card shows ${name} to anybody.`;
  }
  const writes = action === "write";
  const sent = text.value;
  // Whatever its origin, it must still be there for a second try.
  if (writes && sent) isTextTyped = true;
  const fields = writes ? { text: sent, overwrite: !!overwrite } : { length: length.valueAsNumber };
  const answer = await operate(card, action, { ...place, cipher, key, ...fields });
  if (writes) {
    fill(sealedMessage);
    await refresh(card);
  } else if (GARBLED.test(answer.text)) {
    forgetText();
    throw new Error(`What was read is not text. Check the key, the cipher, the ${unit} and the length.`);
  }
  const wasEditedMeanwhile = isTextTyped && text.value !== sent;
  if (card === connection && !wasEditedMeanwhile) showText(answer);
  const bytes = counted(answer.ciphertext.length / 2, "byte");
  return `${writes ? "Wrote" : "Read"} ${bytes} from ${unit} ${place.block} on, on card ${card.uid}.`;
});

onSubmit(sealed, sealedMessage, async ({ passphrase, name, value, overwrite }, action) => {
  const card = connected();
  if (action === "list") {
    hideRecords();
    return showRecords(await operate(card, "records/list", { passphrase }));
  }
  withdrawConsent();
  if (!name || !value) throw new Error("Type a name and a value. To delete a record, press Remove beside it.");
  await operate(card, "records/put", { passphrase, name, value, overwrite: !!overwrite });
  fill(plainMessage);
  return `Saved. ${await refresh(card, true)}`;
});
