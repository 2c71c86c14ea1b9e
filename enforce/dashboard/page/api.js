// The token, requests, and the stream.

// In this tab only: another program may later serve a page from the same port.
const KEY = "nemesis-token";

export class Refusal extends Error {
  /** @param {number} status @param {Problem} problem */
  constructor(status, problem) {
    super(problem.error);
    this.status = status;
    this.problem = problem;
  }
}

/** live says "approvals", "events" and "state" when the stream does. */
export const live = Object.assign(new EventTarget(), {
  /** @type {Approval[]} */ approvals: [],
  /** @type {Entry[]} */ events: [],
  /** @type {"connecting" | "live" | "away" | "out"} */ state: "connecting",
});

/** @param {typeof live.state} state */
function become(state) {
  if (live.state === state) return;
  live.state = state;
  live.dispatchEvent(new Event("state"));
}

/** @param {string} method @param {string} path @param {unknown} [body] @param {AbortSignal} [signal] @returns {Promise<Response>} */
async function send(method, path, body, signal) {
  const headers = { Authorization: `Bearer ${sessionStorage.getItem(KEY)}`, "Content-Type": "application/json" };
  const response = await fetch(`/api/v1/${path}`, { method, headers, signal, credentials: "omit", body: body === undefined ? null : JSON.stringify(body) });
  if (!response.ok) throw new Refusal(response.status, await response.json());
  return response;
}

/** @param {string} method @param {string} path @param {unknown} [body] @param {AbortSignal} [signal] @returns {Promise<any>} */
export async function call(method, path, body, signal) {
  if (live.state !== "live") throw new Error("The daemon is away. Run `nemesis start`.");
  return (await send(method, path, body, signal)).json();
}

/** @param {string} path @param {Record<string, string>} query @param {AbortSignal} signal @returns {Promise<any>} */
export const get = (path, query, signal) => call("GET", `${path}?${new URLSearchParams(query)}`, undefined, signal);

/** Takes the token or the code out of the address, before anything can keep it. @returns {Promise<boolean>} whether there was one */
export async function logIn() {
  const given = new URLSearchParams(location.hash.slice(1));
  const [token, code] = [given.get("token"), given.get("code")];
  if (!token && !code) return false;
  history.replaceState(null, "", "#approvals");
  const answer = token ? { token } : await (await fetch("/api/v1/login", { method: "POST", credentials: "omit", body: JSON.stringify({ code }) })).json();
  if (answer.token) sessionStorage.setItem(KEY, answer.token);
  return true;
}

/** Whether the server on this port knows the token. @param {string} token @returns {Promise<boolean>} */
async function isOurs(token) {
  const [challenge, encoder] = [crypto.randomUUID(), new TextEncoder()];
  const { proof } = await (await fetch(`/api/v1/hello?challenge=${challenge}`, { credentials: "omit" })).json();
  const key = await crypto.subtle.importKey("raw", encoder.encode(token), { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  const wanted = new Uint8Array(await crypto.subtle.sign("HMAC", key, encoder.encode(`${location.port || 80} ${challenge}`)));
  return proof === [...wanted].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

async function listen() {
  const reader = (await send("GET", "stream?attend=true")).body?.pipeThrough(new TextDecoderStream()).getReader();
  for (let text = "", chunk = await reader?.read(); chunk && !chunk.done; chunk = await reader?.read()) {
    const messages = (text + chunk.value).split("\n\n");
    text = messages.pop() ?? "";
    for (const message of messages) {
      const [, name = "", data = ""] = /^event: (\w+)\ndata: (.*)$/s.exec(message) ?? [];
      Object.assign(live, { [name]: JSON.parse(data) });
      become("live");
      live.dispatchEvent(new Event(name));
    }
  }
}

/** Stays connected for as long as the tab is open. While it is, agents' questions come here. */
export async function connect() {
  for (;;) {
    const token = sessionStorage.getItem(KEY);
    try {
      if (token && (await isOurs(token))) {
        await listen();
        become("away");
      } else {
        become("out");
      }
    } catch {
      become("away");
    }
    await new Promise((resolve) => setTimeout(resolve, 500));
  }
}
