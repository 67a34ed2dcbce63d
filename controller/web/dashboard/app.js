// Keeps the page in step with the cluster. The other files say what it looks like.
// @ts-check
import { diffIsOpen, dismissDiff, forgetDiff, showDiff } from "./diff.js";
import { byId, linkTo, make, present, prose, targetOf, update } from "./dom.js";
import { drawAttention, drawList } from "./overview.js";
import { drawInside, flow, heading } from "./release.js";
import { keepToken, request } from "./server.js";
import { drawTimeline, rollbackButton } from "./timeline.js";

/** @typedef {import("./dom.js").Node} Node */
/** @typedef {import("./dom.js").Target} Target */

const POLL_MS = 700;
const TYPING_MS = 150;

/** The part of the address after "#" holds what is open, so that it can be bookmarked. */
const place = () => new URLSearchParams(location.hash.slice(1));

/** @type {(version: string | null) => string} */
function placeWithDiff(version) {
  const { diff, ...rest } = Object.fromEntries(place());
  return linkTo(version === null ? rest : { ...rest, diff: version });
}

/** @type {(node: Node, open: boolean) => Element} */
function diffLink(node, open) {
  const link = make("a.button", { href: placeWithDiff(open ? null : ""), "data-key": "diff" }, open ? "Hide diff" : "Diff");
  // A diff that a gate has opened is not in the address, so hiding it brings no hashchange.
  link.addEventListener("click", () => {
    if (!open) return;
    dismissDiff(node);
    refresh();
  });
  return link;
}

/** @param {string} text */
function complain(text) {
  update("trouble", text, () => present(prose(text)));
  byId("trouble").hidden = !text;
}

/** @type {Date | undefined} When the page was last known to be current. */
let currentAt;

/**
 * If the list cannot be read, what is on the page stays, as stale.
 * @param {string} filter
 * @returns {Promise<Node[]>}
 */
async function readOverview(filter) {
  try {
    const overview = await request("GET", "outline", filter ? { search: "true" } : {});
    currentAt = new Date();
    document.body.classList.remove("stale");
    return overview;
  } catch (error) {
    document.body.classList.add("stale");
    const date = currentAt ? ` This page is not live: it shows how things stood at about ${currentAt.toLocaleString()}.` : "";
    throw new Error(`${/** @type {Error} */ (error).message}${date}`);
  } finally {
    byId("go").disabled = document.body.classList.contains("stale");
  }
}

/**
 * What cannot be read is left out, so that no buttons of another object remain.
 * @param {Target} target
 * @param {string | null} app of a set, which is shown beneath its waves
 */
async function showObject(target, app) {
  const page = location.hash;
  let problem;
  /** @type {(call: string, object: string) => Promise<any>} */
  const read = async (call, object) =>
    object ? request("GET", call, { ...target, object }).catch((error) => void (problem ??= error)) : null;
  const [node, inside] = await Promise.all([read("outline", target.object), read("outline", app ? `application/${app}` : "")]);
  if (page !== location.hash) return;

  const open = diffIsOpen(node, place().get("diff"));
  // An Experiment has no releases, and so no way back, diff or history.
  const released = node?.kind === "Experiment" ? null : node;
  const more = () => (released ? [rollbackButton(node), diffLink(node, open)] : []);
  update("release", [node, page, open], () => [node && heading(node, "h2", ...more())]);
  showDiff(released, place().get("diff"));
  update("timeline", [node?.history, node?.state, node?.message], () => [released && drawTimeline(node)]);
  update("waves", [node, app], () => [node?.kind === "ApplicationSet" && flow(node, app)]);
  update("inside", [node?.kind === "ApplicationSet" || node, inside], () => drawInside(node, inside));
  if (problem) throw problem;
}

const filterText = () => byId("filter").value.trim().toLowerCase();

async function load() {
  const first = !currentAt;
  const filter = filterText();
  const releases = await readOverview(filter);
  if (filter !== filterText()) return;
  if (first && !String(place()) && releases.length === 1) history.replaceState(null, "", linkTo(targetOf(releases[0])));
  const now = place();
  const target = { namespace: now.get("namespace") ?? "", object: now.get("object") ?? "" };
  const app = now.get("app");
  update("releases", [releases, filter, target, app], () => drawList(releases, filter, target, app));
  update("attention", target.object || [releases, filter], () => (target.object ? [] : drawAttention(releases, filter)));
  byId("home").setAttribute("aria-current", String(!target.object));
  await showObject(target, app);
}

async function refresh() {
  await load().then(
    () => complain(""),
    (error) => complain(error.message),
  );
}

async function poll() {
  if (!document.hidden) await refresh();
  setTimeout(poll, POLL_MS);
}

addEventListener("hashchange", (event) => {
  keepToken(event.oldURL);
  refresh();
});
// A hidden tab does not poll, so what it shows on its return is old.
document.addEventListener("visibilitychange", () => (document.hidden ? document.body.classList.add("stale") : refresh()));
// A search reads every Application of every set, so it waits for a pause in the typing.
let typingTimer = 0;
byId("filter").addEventListener("input", () => {
  clearTimeout(typingTimer);
  typingTimer = setTimeout(refresh, TYPING_MS);
});
byId("compare").addEventListener("submit", (event) => {
  event.preventDefault();
  history.pushState(null, "", placeWithDiff(byId("version").value.trim()));
  forgetDiff();
  refresh();
});
keepToken();
poll();
