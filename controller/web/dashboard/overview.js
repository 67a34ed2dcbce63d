// The list of all releases, and the first page: what needs attention, and why.
// @ts-check
import { badge, detail, linkTo, make, nextStep, pending, plainer, prose, sign, targetOf } from "./dom.js";

/** @typedef {import("./dom.js").Node} Node */
/** @typedef {import("./dom.js").Child} Child */
/** @typedef {Node & {set?: Node, alike?: Node[]}} Row */

const MAX_LISTED = 300;
const MAX_ROWS = 60;
const MAX_CAUSE = 320;

/** What each tone is called, the most urgent first. */
const TONES = { bad: "failing", held: "waiting", busy: "under way", idle: "pending", good: "healthy" };

/** @type {<T extends Node>(nodes: T[]) => T[]} */
export const byUrgency = (nodes) => Object.keys(TONES).flatMap((tone) => nodes.filter((node) => node.tone === tone));

/** @type {(nodes: Node[]) => Element} */
function counts(nodes) {
  const each = Object.entries(TONES).map(([tone, word]) => {
    const count = nodes.filter((node) => node.tone === tone).length;
    return count > 0 && make(`span.badge.${tone}`, {}, `${count} ${word}`);
  });
  return make("p.counts", {}, ...each);
}

/** @type {(node: Row, filter: string) => boolean} */
function matches(node, filter) {
  const words = [node.namespace, node.kind, node.name, node.phase, node.detail, node.message, node.set?.name, ...(node.versions ?? [])];
  const text = words.join(" ").toLowerCase();
  return filter.split(/\s+/).every((word) => text.includes(word));
}

/** @type {(row: Row) => string} */
const whereIs = (row) => (row.set ? `in set ${row.set.name}` : `${row.kind.replace("ApplicationSet", "Set")} in ${row.namespace}`);

/** @type {(row: Row) => string} */
const linkOf = (row) => linkTo(row.set ? { ...targetOf(row.set), app: row.name } : targetOf(row));

/** @type {(rest: number) => Child} */
const more = (rest) => rest > 0 && make("p.detail", {}, `${rest} more; use the filter`);

/**
 * A set has its `members` only while there is a filter.
 * @type {(releases: Node[], filter: string, open: import("./dom.js").Target, app: string | null) => Child[]}
 */
export function drawList(releases, filter, open, app) {
  /** @type {Row[]} */
  const rows = releases.flatMap((node) => [node, ...(node.members ?? []).map((member) => ({ ...member, set: node }))]);
  const found = byUrgency(rows).filter((node) => matches(node, filter));
  const links = found.slice(0, MAX_LISTED).map((node) => {
    const href = linkOf(node);
    const current = href === linkTo(node.set ? { ...open, app: app ?? "" } : open);
    return make(
      "a",
      { href, "data-key": href, "aria-current": String(current) },
      sign(node),
      make("b", {}, node.name),
      make("span.detail", { title: whereIs(node) }, whereIs(node)),
    );
  });
  return [counts(found), ...links, more(found.length - links.length)];
}

/**
 * A set that only waits for its Applications is told by their rows, and any other by its own, with those
 * of the Applications that it does not name. Applications with the same cause share a row.
 * @type {(set: Node, filter: string) => Row[]}
 */
function rowsOfSet(set, filter) {
  const speaks = !set.troubled?.length || set.pending || !["Progressing", "Degraded", "Suspended"].includes(set.phase);
  const named = new Set(speaks && matches(set, filter) ? set.message?.split(/[^\w.-]+/) : []);
  /** @type {Map<string, Row>} */
  const rows = new Map();
  const versions = new Map(set.members?.map((app) => [app.name, app.versions]));
  for (const app of set.troubled ?? []) {
    const row = { ...app, set, alike: [], versions: versions.get(app.name) };
    if (named.has(app.name) || !matches(row, filter)) continue;
    const key = `${app.phase} ${app.message?.replaceAll(app.name, "").replace(/\d+/g, "")}`;
    if (rows.has(key)) rows.get(key)?.alike?.push(app);
    else rows.set(key, row);
  }
  return [...(speaks && matches(set, filter) ? [set] : []), ...rows.values()];
}

/**
 * A message leads from the object down to the cause. To be taken in at a glance, it loses its namespaces and,
 * if it is long, its middle; and the way down is fainter than the cause. The object's page has all of it.
 * @type {(message: string) => Element}
 */
function cause(message) {
  const full = plainer(message);
  const text = full.replace(/\b(pod|Job|Deployment|StatefulSet|DaemonSet|Rollout) [a-z0-9-]+\//g, "$1 ");
  const [head, tail] = [text.slice(0, MAX_CAUSE / 2).replace(/ \S*$/, ""), text.slice(-MAX_CAUSE / 2).replace(/^\S* /, "")];
  const short = text.length > MAX_CAUSE ? `${head} … ${tail}` : text;
  const [way] = short.match(/^.*; (?=the pod )|^.*: (?=Metric ")|^(?:Deployment|StatefulSet|DaemonSet|Rollout) \S+: |^/) ?? [""];
  return make("p.message", { title: full.replaceAll("`", "") }, make("span.way", {}, ...prose(way)), ...prose(short.slice(way.length)));
}

/** @type {(row: Row) => Element} */
function drawRow(row) {
  const href = linkOf(row);
  const alike = row.alike?.length ? make("span.detail", {}, `and ${row.alike.length} more`) : false;
  const where = whereIs(row);
  const stuck = row.tone === "held" && !row.waitsForPerson && ["Progressing", "Syncing"].includes(row.phase);
  return make(
    `a.row.${row.tone}`,
    { href, "data-key": href },
    sign(row),
    make(
      "div",
      {},
      make("div.line", {}, make("b", {}, row.name), alike),
      make("div.where", { title: where }, badge(stuck ? { ...row, phase: "Stuck" } : row), make("span.detail", {}, where)),
    ),
    make("div", {}, row.message ? cause(row.message) : detail(row), nextStep(row), pending(row)),
  );
}

/** @type {(title: string, rows: Row[]) => Child} */
const section = (title, rows) =>
  rows.length > 0 &&
  make(
    "section.rows",
    { "aria-label": title },
    make("div.line", {}, make("h2", {}, title), make("span.detail", {}, String(rows.length))),
    make("div.panel", {}, ...rows.slice(0, MAX_ROWS).map(drawRow)),
    more(rows.length - MAX_ROWS),
  );

/** @type {(row: Row) => boolean} */
const needsPerson = (row) => ["bad", "held"].includes(row.tone) || Boolean(row.waitsForPerson || row.next);

/** @type {(releases: Node[], filter: string) => Child[]} */
export function drawAttention(releases, filter) {
  if (!releases.length) return [make("p.calm", {}, "There are no Rollouts, Applications or ApplicationSets yet.")];
  const troubled = releases.filter((node) => node.pending || node.tone !== "good");
  /** @type {(nodes: Node[]) => Row[]} */
  const rowsOf = (nodes) => nodes.flatMap((node) => rowsOfSet(node, filter));
  const rows = rowsOf(troubled.filter((node) => node.pending || !node.coveredBy));
  // A Rollout is told by its Application, unless the filter finds only the Rollout, as by its image.
  const told = new Set(rows.flatMap((row) => [row, ...(row.alike ?? [])]).map((row) => row.name));
  if (filter) rows.push(...rowsOf(troubled.filter((node) => !node.pending && node.coveredBy && !told.has(node.coveredBy))));
  const urgent = byUrgency(rows.filter(needsPerson));
  const calm = make("p.calm", {}, sign({ tone: "good", phase: "Healthy" }), `Nothing${filter && " that matches"} needs attention.`);
  return [section("Needs attention", urgent) || calm, section("Under way", byUrgency(rows.filter((row) => !needsPerson(row))))];
}
