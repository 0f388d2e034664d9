// The JSON API. The token is never a cookie, which every other port of this host would be sent.

import { moment } from "./format.js";

const STORED = "tagvouch-token";
const FAREWELL = "tagvouch-signed-out";
const PATIENCE_MS = 20_000;
/** Reaches this browser's other tabs, each of which may hold a token of its own. */
const tabs = new BroadcastChannel("tagvouch");
let isLeaving = false;

export class ApiError extends Error {
  /** @param {{error: string, rows?: import("./types.js").BadRow[], apdus?: import("./types.js").Apdu[]}} problem */
  constructor(problem) {
    super(problem.error);
    this.rows = problem.rows ?? [];
    this.apdus = problem.apdus ?? [];
  }
}

export const storedToken = () => sessionStorage.getItem(STORED) ?? localStorage.getItem(STORED);

/**
 * @param {string} token
 * @param {boolean} stay Whether it outlives the tab.
 */
export function keepToken(token, stay) {
  sessionStorage.removeItem(STORED);
  sessionStorage.removeItem(FAREWELL);
  (stay ? localStorage : sessionStorage).setItem(STORED, token);
}

/** Signs out here, and in every other tab. */
export function signOut() {
  tabs.postMessage("signed out");
  forget("");
}

/**
 * Forgets the token, and everything that the page has shown.
 * @param {string} why What the sign-in page is to say.
 */
function forget(why) {
  isLeaving = true;
  sessionStorage.removeItem(STORED);
  localStorage.removeItem(STORED);
  sessionStorage.setItem(FAREWELL, why);
  location.reload();
}

tabs.onmessage = () => forget("You were signed out in another tab.");

/** Why this tab lost its sign-in, if it did. */
export const farewell = () => sessionStorage.getItem(FAREWELL) ?? "";

/**
 * @typedef {object} Call
 * @property {Record<string, string>} [query]
 * @property {Record<string, string>} [headers]
 * @property {object} [body] A file, or else a value to send as JSON. With it, the call is a POST.
 * @property {string} [token] One to try in place of the stored one.
 * @property {AbortSignal} [signal]
 */

/**
 * @param {string} path
 * @param {Call} call
 */
export async function request(path, { query, headers, body, token, signal } = {}) {
  const isFile = body instanceof Blob;
  const bearer = token ?? storedToken();
  const response = await fetch(`api/v1/${path}${query ? `?${new URLSearchParams(query)}` : ""}`, {
    method: body ? "POST" : "GET",
    headers: {
      ...headers,
      ...(body && { "Content-Type": isFile ? "application/octet-stream" : "application/json" }),
      Authorization: `Bearer ${bearer}`,
    },
    body: isFile ? body : JSON.stringify(body),
    signal,
  }).catch((error) => {
    if (signal?.reason?.name === "TimeoutError")
      throw new Error("The server has not answered, so this may or may not have been done.");
    throw signal?.aborted ? error : new Error("The server does not answer.");
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({ error: `The server answered ${response.status}.` }));
  if (response.status === 401 && token === undefined && !isLeaving) {
    const why = bearer?.startsWith("tagvouch_")
      ? problem.error
      : "the token has changed, or the console was restarted after a sign-in by link";
    forget(`Signed out on ${moment(Date.now())}: ${why}.`);
  }
  throw new ApiError(problem);
}

/**
 * Asks for a change, and gives up on an answer that does not come.
 * @param {string} path
 * @param {Call} call
 */
export const change = (path, call) => json(path, { body: {}, signal: AbortSignal.timeout(PATIENCE_MS), ...call });

/**
 * @param {string} path
 * @param {Call} [call]
 */
export const json = async (path, call) => (await request(path, call)).json();

const SILENCE_MS = 10_000;
const RETRY_MS = 2000;

/**
 * Follows the event stream for good, resuming where it broke off. `EventSource` cannot send a token.
 * @param {Record<string, (data: any) => void>} handlers By the name of the event.
 * @param {() => void} onOutage
 */
export async function follow(handlers, onOutage) {
  /** @type {Record<string, string>} */
  const headers = {};
  for (;;) {
    const controller = new AbortController();
    const watch = () => setTimeout(() => controller.abort(), SILENCE_MS);
    let watchdog = watch();
    try {
      const response = await request("events", {
        query: { recent: "true", dock: "true" },
        headers,
        signal: controller.signal,
      });
      for await (const { event, data, id } of messages(response)) {
        clearTimeout(watchdog);
        watchdog = watch();
        if (id) headers["Last-Event-ID"] = id;
        handlers[event]?.(JSON.parse(data));
      }
    } catch (error) {
      console.info("the event stream broke off:", error);
    }
    clearTimeout(watchdog);
    controller.abort();
    onOutage();
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

/**
 * The fields of each server-sent event.
 * @param {Response} response
 * @returns {AsyncGenerator<Record<string, string>>}
 */
async function* messages(response) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  while (reader) {
    const { value, done } = await reader.read();
    if (done) return;
    const parts = (rest + value).split("\n\n");
    rest = parts.pop() ?? "";
    for (const part of parts) {
      const lines = part.split("\n").map((line) => ({ line, at: line.indexOf(": ") }));
      yield Object.fromEntries(lines.map(({ line, at }) => [line.slice(0, at), line.slice(at + 2)]));
    }
  }
}
