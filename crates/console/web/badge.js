// The Cards page's verdict, keys and NDEF message.

import { byId, confirmed, onSubmit, typed } from "./dom.js";

/**
 * @typedef {object} Desk
 * @property {() => string | undefined} uid Of the card that is connected.
 * @property {(route: string, fields: object) => Promise<any>} operate
 * @property {() => Promise<unknown>} refresh
 */

/** @param {{proves_a_key: boolean, signature: string} | undefined} card */
export function showBadge(card) {
  const limit = card?.proves_a_key ? "" : "This card cannot prove a key, so it is at best identified. ";
  byId("badge-about").textContent = card ? `${limit}NXP’s signature. ${card.signature}` : "";
  for (const part of byId("badge").querySelectorAll("#issuing, .issuing")) {
    part.toggleAttribute("hidden", !card?.proves_a_key);
  }
}

/** @param {{type: string, url?: string, text?: string, name?: string}} record */
const describe = ({ type, url, text, name }) => url ?? (type === "text" ? `“${text}”` : `a record of type ${name}`);

/** @param {Desk} desk */
export function wireBadge({ uid, operate, refresh }) {
  onSubmit(typed("badge", HTMLFormElement), byId("badge-message"), async ({ label, url }, action) => {
    if (action === "verify") {
      const { verdict, reason, label } = await operate("verify", {});
      const sentence = `${label ?? `Card ${uid()}`} is ${verdict}: ${reason}.`;
      if (verdict === "genuine" || verdict === "identified") return sentence;
      throw new Error(sentence);
    }
    if (action === "reset") {
      if (!(await confirmed(`Erase card ${uid()}, and give it the factory’s keys?`, "Reset"))) return;
      await operate("reset", {});
      await refresh();
      return "It has the factory’s keys, and is not enrolled.";
    }
    const taps = url ? " Any link on it is replaced, and a TagTamper’s seal is switched on for good." : "";
    if (!(await confirmed(`Give card ${uid()} keys that only this site can change?${taps}`, "Provision"))) return;
    const answer = await operate("provision", { label, url });
    await refresh();
    return answer.new ? "It is provisioned and enrolled." : "It was provisioned already, and is up to date.";
  });

  onSubmit(typed("ndef", HTMLFormElement), byId("ndef-message"), async ({ link, words, replace }, action) => {
    if (action === "read") return `A phone reads ${(await operate("ndef/read", {})).records.map(describe).join(", ")}`;
    await operate("ndef/write", { url: link, text: words, overwrite: !!replace });
    await refresh();
    return "Saved.";
  });
}
