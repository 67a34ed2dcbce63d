// Talks to `sluice dashboard`.
// @ts-check

const PATIENCE_MS = 6000;

/** The token from this tab's address, until the server has taken or refused it. */
let untried = "";

/**
 * The token leaves the address bar at once, so that it is not copied along with a link. Once the server
 * has taken it, it is kept where only this origin can read it, and where its other tabs do: so bookmarks
 * work, and after a restart they all go on. An old one must not replace the token that they use.
 * @param {string} before the address that this tab had, whose place it keeps if the new one names none
 */
export function keepToken(before = location.href) {
  const place = new URLSearchParams(location.hash.slice(1));
  const token = place.get("token");
  if (!token) return;
  untried = token;
  place.delete("token");
  const earlier = new URLSearchParams(new URL(before).hash.slice(1));
  earlier.delete("token");
  history.replaceState(null, "", `#${String(place) || earlier}`);
}

/**
 * @param {"GET" | "POST"} method
 * @param {string} call
 * @param {Record<string, string>} query
 * @returns {Promise<any>}
 */
export async function request(method, call, query) {
  const trial = untried;
  const headers = { "X-Sluice-Token": trial || (localStorage.getItem("token") ?? "") };
  const signal = method === "GET" ? AbortSignal.timeout(PATIENCE_MS) : null;
  const silent = () => {
    throw new Error("`sluice dashboard` does not answer.");
  };
  const response = await fetch(`api/${call}?${new URLSearchParams(query)}`, { method, headers, signal }).catch(silent);
  const text = await response.text().catch(silent);
  if (trial) {
    if (untried === trial) untried = "";
    if (response.status === 403) return request(method, call, query);
    localStorage.setItem("token", trial);
  }
  if (!response.ok) throw new Error(text);
  return text ? JSON.parse(text) : null;
}
