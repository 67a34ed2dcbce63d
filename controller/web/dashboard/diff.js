// What a release has yet to change, or what a version would. It is asked for once, and dated.
// @ts-check
import { byId, clock, make, present, prose, targetOf } from "./dom.js";
import { awaitedOf, placeOf } from "./orders.js";
import { request } from "./server.js";

/** @typedef {import("./dom.js").Node} Node */
/** @typedef {import("./dom.js").Child} Child */
/**
 * @typedef {{path: string, from?: unknown, to?: unknown, lines?: string[], random?: boolean, truncated?: boolean}} Field
 * @typedef {{kind: string, namespace?: string, name: string, change?: string, phase?: string, note?: string,
 *            fields?: Field[], omittedFields?: number}} Change
 * @typedef {{applications?: string[], objects?: Change[], hooks?: Change[], kept?: Change[], omittedObjects?: number}} Group
 * @typedef {{application?: string, message: string}} Remark
 * @typedef {{pending?: boolean, groups?: Group[], errors?: Remark[], skipped?: Remark[], truncated?: boolean}} Diff
 */

const POLL_MS = 300;
const MAX_NAMED = 6;

/** @type {Record<string, string>} */
const TONES = { added: "good", changed: "busy", removed: "bad" };

/** @type {(text: string | number | boolean | undefined) => Child} */
const remark = (text) => Boolean(text) && make("p.detail", {}, String(text));

/** @type {(tag: string, value: unknown) => Child} */
const side = (tag, value) => value !== undefined && make(tag, {}, value && typeof value === "string" ? value : JSON.stringify(value, null, 1));

/** @type {(line: string) => Element} */
const textLine = (line) => (line[0] === "-" || line[0] === "+" ? make(line[0] === "-" ? "del" : "ins", {}, line.slice(1)) : make("samp", {}, ` ${line}`));

/** @type {(field: Field) => Element} */
function field({ path, from, to, lines = [], random, truncated }) {
  const remarks = [remark(random && "a new random value"), remark(truncated && "cut short")];
  return make("div.field", {}, make("code", {}, path), make("div", {}, side("del", from), side("ins", to), ...lines.map(textLine), ...remarks));
}

/** @type {(change: Change, word: string | undefined) => Element} */
function object({ kind, namespace, name, note, fields = [], omittedFields }, word = "") {
  const title = make("b", {}, `${kind} ${namespace ? `${namespace}/` : ""}${name}`);
  return make(
    "div.object",
    {},
    make("div.line", {}, title, make(`span.badge.${TONES[word] ?? "idle"}`, {}, word)),
    note && make("p.message.held", {}, ...prose(note)),
    ...fields.map(field),
    remark(omittedFields && `and ${omittedFields} more fields`),
  );
}

/** @type {(group: Group) => Element} */
function group({ applications = [], objects = [], hooks = [], kept = [], omittedObjects }) {
  const rest = applications.length - MAX_NAMED;
  const names = applications.slice(0, MAX_NAMED).join(", ") + (rest > 0 ? ` and ${rest} more` : "");
  return make(
    "section",
    {},
    names && make("p.detail", { title: applications.join(", ") }, `In ${names}`),
    ...objects.map((each) => object(each, each.change)),
    remark(omittedObjects && `and ${omittedObjects} more objects`),
    ...hooks.map((each) => object(each, `runs as a ${each.phase} hook`)),
    ...kept.map((each) => object(each, "no longer wanted, but kept")),
  );
}

/** @type {(diff: Diff) => Child[]} */
const draw = ({ groups = [], errors = [], skipped = [], truncated }) => [
  ...errors.map(({ application, message }) => make("p.message.bad", {}, application && `${application}: `, ...prose(message))),
  truncated && make("p.message.held", {}, "This diff is cut to its limits of size, in the places that are marked."),
  ...groups.map(group),
  !errors.length && !groups.length && make("p", {}, "Nothing would change."),
  ...skipped.map(({ application, message }) => make("p.detail", {}, `${application} is left alone: `, ...prose(message))),
];

/** The one that is being asked for. Any other stops, and the server then drops it. */
let wanted = "";

const AHEAD = "Several of its sources can move, and this diff has their newest revisions. So it may be ahead of what Sync applies.";

/**
 * @param {Record<string, string>} query
 * @param {Child} caveat
 */
async function ask(query, caveat) {
  const id = (wanted = crypto.randomUUID());
  byId("dated").textContent = "";
  byId("changes").replaceChildren(make("p.detail", {}, "Comparing…"));
  while (id === wanted) {
    /** @type {Diff} */
    const diff = await request("GET", "diff", { ...query, id }).catch(({ message }) => ({ errors: [{ message }] }));
    if (!diff.pending && id === wanted) {
      byId("dated").textContent = `as of ${clock(new Date().toISOString())}`;
      byId("changes").replaceChildren(...present([caveat, ...draw(diff)]));
      return;
    }
    await new Promise((done) => setTimeout(done, POLL_MS));
  }
}

/** What the panel was last filled for. */
let subject = "";

/** @type {(node: Node | null | undefined) => string} The gate that waits for a person, if any. */
const gateOf = (node) => (node && awaitedOf(node)?.verb === "promote" && node.promotion?.gate ? placeOf(node.promotion) : "");

/** @type {(node: Node) => string} */
const gateKey = (node) => JSON.stringify([targetOf(node), node.state, gateOf(node)]);

/** @type {Set<string>} The gates at which the person has hidden the panel. */
const dismissed = new Set();

/** @type {(node: Node) => void} */
export const dismissDiff = (node) => void dismissed.add(gateKey(node));

/**
 * It is open if the address says so, and at a gate until the person hides it.
 * @type {(node: Node | null | undefined, version: string | null) => boolean}
 */
export const diffIsOpen = (node, version) => Boolean(node && (version !== null || (gateOf(node) && !dismissed.has(gateKey(node)))));

/**
 * @param {Node | null | undefined} node
 * @param {string | null} version from the address: "" for the present release
 */
export function showDiff(node, version) {
  const gate = gateOf(node);
  const open = node && diffIsOpen(node, version);
  const now = open ? JSON.stringify([targetOf(node), node.state, gate, version, node.diffTo]) : "";
  byId("diff").hidden = !open;
  if (now === subject) return;
  subject = now;
  wanted = "";
  if (!open) return;

  byId("version").value = version ?? "";
  byId("compared").textContent = version ? `What ${version} would change` : gate ? `What is left to change after ${gate}` : "What is left to change";
  const to = version || node.diffTo;
  ask({ ...targetOf(node), ...(to && { to }) }, !version && node.diffMayBeAhead && make("p.message.held", {}, AHEAD));
}

/** Has the next showDiff() ask again. */
export const forgetDiff = () => (subject = "");
