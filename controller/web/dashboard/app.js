// Keeps the page in step with the cluster. draw.js says what it looks like.
// @ts-check
import { byUrgency, drawInside, drawList, drawRelease, targetOf } from "./draw.js";

/** @typedef {import("./draw.js").Node} Node */
/** @typedef {{namespace: string, object: string}} Target */

const POLL_MS = 700;
const PATIENCE_MS = 6000;

/** The part of the address after "#" holds what is open, so that it can be bookmarked. */
const place = () => new URLSearchParams(location.hash.slice(1));

/** @param {string} id */
const byId = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/** The token leaves the address bar at once, so that it is not copied along with a link. */
function keepToken() {
  const now = place();
  const token = now.get("token");
  if (!token) return;
  sessionStorage.setItem("token", token);
  now.delete("token");
  history.replaceState(null, "", `#${now}`);
}

/**
 * @param {string} method
 * @param {string} path
 * @param {Record<string, string>} query
 * @returns {Promise<string>}
 */
async function request(method, path, query) {
  const headers = { "X-Sluice-Token": sessionStorage.getItem("token") ?? "" };
  const signal = method === "GET" ? AbortSignal.timeout(PATIENCE_MS) : null;
  const response = await fetch(`${path}?${new URLSearchParams(query)}`, { method, headers, signal }).catch(() => {
    throw new Error("sluice dashboard does not answer.");
  });
  const text = await response.text();
  if (!response.ok) throw new Error(text);
  return text;
}

/** @type {Map<string, string>} What each panel was last drawn from. */
const drawn = new Map();

/**
 * Redraws a panel if its source has changed, keeping the focus and the scroll position.
 * @param {string} id
 * @param {string} source
 * @param {() => Element[]} draw
 */
function update(id, source, draw) {
  const panel = byId(id);
  // Replacing what is being pressed would lose the click. The next poll draws it.
  if (drawn.get(id) === source || panel.querySelector("a:active, button:active")) return;
  drawn.set(id, source);
  const focus = document.activeElement?.getAttribute("data-key");
  const scroll = panel.querySelector(".flow")?.scrollLeft ?? 0;
  panel.replaceChildren(...draw());
  panel.querySelector(".flow")?.scrollTo(scroll, 0);
  const again = focus && panel.querySelector(`[data-key="${CSS.escape(focus)}"]`);
  if (again instanceof HTMLElement) again.focus({ preventScroll: true });
}

/** @param {string} text */
function complain(text) {
  byId("trouble").textContent = text;
  byId("trouble").hidden = !text;
}

/** Why the last order failed. It stays on show until the next, or until another page is opened. */
let refusal = "";

/**
 * @param {Target} target
 * @param {string} verb
 * @param {import("./draw.js").Promotion} [promotion]
 */
async function order(target, verb, promotion = {}) {
  const named = Object.fromEntries(Object.entries(promotion).map(([key, value]) => [key, String(value)]));
  refusal = await request("POST", "api/order", { ...target, verb, ...named }).then(
    () => "",
    (error) => error.message,
  );
  await refresh();
}

/**
 * Fills a panel. If its object cannot be read it is emptied, so that no buttons of another remain.
 * @param {string} id
 * @param {Target} target
 * @param {(node: Node | null) => Element[]} draw
 */
async function show(id, target, draw) {
  const page = location.hash;
  try {
    const outline = target.object ? await request("GET", "api/outline", target) : "null";
    if (page === location.hash) update(id, outline + page, () => draw(JSON.parse(outline)));
  } catch (error) {
    if (page === location.hash) update(id, "", () => []);
    throw error;
  }
}

/** @type {Date | undefined} When the page was last known to be current. */
let currentAt;

/** If the list cannot be read, what is on the page stays, as stale. */
async function readOverview() {
  try {
    const overview = await request("GET", "api/outline", {});
    currentAt = new Date();
    document.body.classList.remove("stale");
    return overview;
  } catch (error) {
    document.body.classList.add("stale");
    const date = currentAt ? ` This page is not live: it shows how things stood at about ${currentAt.toLocaleString()}.` : "";
    throw new Error(`${/** @type {Error} */ (error).message}${date}`);
  }
}

async function load() {
  const overview = await readOverview();
  const releases = byUrgency(JSON.parse(overview));
  if (!place().has("object") && releases.length)
    history.replaceState(null, "", `#${new URLSearchParams(targetOf(releases[0]))}`);
  const now = place();
  const target = { namespace: now.get("namespace") ?? "", object: now.get("object") ?? "" };
  const filter = byId("filter").value.trim().toLowerCase();
  update("releases", [overview, filter, target.namespace, target.object].join(), () =>
    drawList(releases, filter, target),
  );

  const app = now.get("app");
  await Promise.all([
    show("release", target, (node) => drawRelease(node, app, order)),
    show("inside", { ...target, object: app ? `application/${app}` : "" }, (node) => drawInside(node, order)),
  ]);
}

async function refresh() {
  keepToken();
  await load().then(
    () => complain(refusal),
    (error) => complain(error.message),
  );
}

async function poll() {
  if (!document.hidden) await refresh();
  setTimeout(poll, POLL_MS);
}

addEventListener("hashchange", () => {
  refusal = "";
  refresh();
});
byId("filter").addEventListener("input", refresh);
poll();
