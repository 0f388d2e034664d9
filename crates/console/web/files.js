// Files that go to the server, and that come from it.

import { ApiError, json, request } from "./api.js";
import { el, tableRow } from "./dom.js";

/** The server's limit. A browser that is refused in mid-upload shows only a broken connection. */
const MOST_MIB = 64;

/**
 * Sends a file, and lists in `table` any rows that the server refuses.
 * @param {string} path
 * @param {File} file
 * @param {Record<string, string>} query
 * @param {HTMLTableElement} table
 */
export async function upload(path, file, query, table) {
  const show = (/** @type {import("./types.js").BadRow[]} */ bad) => {
    table.hidden = bad.length === 0;
    const rows = bad.map(({ row, column, cause }) => tableRow(String(row), column ?? "–", cause));
    table.tBodies[0].replaceChildren(...rows);
  };
  show([]);
  if (file.size > MOST_MIB * 2 ** 20)
    throw new Error(`The limit is ${MOST_MIB} MiB; the tagvouch command takes larger files.`);
  const bytes = await file.arrayBuffer().catch(() => {
    throw new Error("The file has changed since you chose it; choose it again.");
  });
  return json(path, { query, body: new Blob([bytes]) }).catch((error) => {
    if (error instanceof ApiError) show(error.rows);
    throw error;
  });
}

/**
 * Saves an answer as a file, and says so.
 * @param {string} path
 * @param {Record<string, string>} query
 * @param {string} name
 */
export async function download(path, query, name) {
  const href = URL.createObjectURL(await (await request(path, { query })).blob());
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  return `Downloaded ${name}.`;
}
