// An object's releases, newest first: how each ended, who did what, and the way back to it.
// @ts-check
import { badge, clock, make, prose, sign } from "./dom.js";
import { orderButton } from "./orders.js";

/** @typedef {import("./dom.js").Node} Node */
/** @typedef {import("./dom.js").Child} Child */
/**
 * @typedef {object} Release
 * @property {string} [id]
 * @property {{name?: string, version: string}[]} [versions]
 * @property {string} [startedAt]
 * @property {string} [finishedAt]
 * @property {string} outcome
 * @property {string} [cause]
 * @property {{metric: string, value?: string, condition?: string, conditionField?: string}} [measurement]
 * @property {{time: string, command: string, user?: string, reason?: string}[]} [commands]
 * @property {boolean} [rollback] it was a way back
 * @property {import("./dom.js").Offer} [offer] if it is kept, and is not what runs
 */

/** @type {Record<string, string>} */
const TONES = { succeeded: "good", failed: "bad", aborted: "bad", "rolled back": "undone", "under way": "busy" };

/** @type {(release: Release) => string} */
function versionsOf({ versions = [], id }) {
  const short = (/** @type {string} */ version) => version.replace(/^(?:sha256:)?([0-9a-f]{8})[0-9a-f]{32,}$/, "$1");
  const each = versions.map(({ name, version }) => [name, short(version)].filter(Boolean).join(" "));
  return each.join(", ") || (id ? `release ${id}` : "no version");
}

/** @type {(release: Release) => string} */
function timesOf({ startedAt, finishedAt }) {
  if (!startedAt || !finishedAt) return clock(startedAt ?? finishedAt ?? "");
  const seconds = Math.round((Date.parse(finishedAt) - Date.parse(startedAt)) / 1000);
  const took = seconds < 120 ? `${seconds} s` : seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
  return `${clock(startedAt)}, for ${took}`;
}

/** @type {(node: Node, release: Release, label: string) => import("./orders.js").Order} */
function rollbackTo(node, release, label) {
  const skipped = node.strategy === "blueGreen" ? "No pause or analysis comes first." : "No canary step runs.";
  const how = node.kind === "ApplicationSet" ? "The last wave goes first, with no gates and no canary steps." : skipped;
  const warning = release.outcome === "succeeded" ? "" : ` The outcome of that release was: ${release.outcome}.`;
  return {
    node,
    label,
    title: `Roll back to ${versionsOf(release)}`,
    grave: true,
    refusal: release.offer?.refusal,
    prunes: release.offer?.prunes,
    query: { verb: "rollback", to: release.id ?? "" },
    effect:
      `The ${node.kind} will run ${versionsOf(release)} (release ${release.id}).${warning} ${how} ` +
      "What it leaves is refused until a person retries it; a newer version goes on as usual.",
  };
}

/** To where `sluice rollback` would go. @type {(node: Node) => Element} */
export function rollbackButton(node) {
  const { place = -1, refusal = "it has no releases that you can see" } = node.wayBack ?? {};
  const release = node.history?.[place];
  const none = { node, label: "Roll back", effect: "", query: {}, refusal };
  return orderButton(release ? rollbackTo(node, release, "Roll back") : none, ".grave", "rollback");
}

/** @type {(measurement: NonNullable<Release["measurement"]>) => Element} */
const measured = ({ metric, value, condition, conditionField }) =>
  make(
    "p.measured",
    {},
    `${metric} measured `,
    make("b", {}, value ?? "nothing"),
    condition && make("span.detail", {}, ` ${conditionField ?? "condition"}: `, make("code", {}, condition)),
  );

/** @type {(node: Node, release: Release) => Element} */
function entry(node, release) {
  const look = { phase: release.outcome, tone: TONES[release.outcome] ?? "idle" };
  const { cause, measurement } = release;
  const commands = (release.commands ?? []).map(({ time, command, user, reason }) =>
    make(
      "li",
      {},
      make("span.detail", {}, clock(time)),
      make("span", {}, `${user ?? "someone"}: `, make("code", {}, command), " ", reason && make("q", {}, reason)),
    ),
  );
  const facts = make(
    "div",
    {},
    make("div.line", {}, make("b", {}, versionsOf(release)), badge(look), release.rollback && make("span.badge", {}, "a rollback")),
    make("p.detail", {}, [release.id && `release ${release.id}`, timesOf(release)].filter(Boolean).join(" · ")),
    cause && cause !== node.message && make(`p.message.${measurement ? "idle" : look.tone}`, {}, ...prose(cause)),
    measurement && measured(measurement),
    commands.length > 0 && make("ul.commands", {}, ...commands),
    release.offer && orderButton(rollbackTo(node, release, "Roll back to this"), "", `to ${release.id}`),
  );
  return make(`li.${look.tone}`, {}, sign(look), facts);
}

/** @type {(node: Node) => Child} */
export const drawTimeline = (node) =>
  Boolean(node.history?.length) &&
  make("section.panel", {}, make("h4", {}, `Releases of ${node.name}`), make("ul.steps", {}, ...(node.history ?? []).map((each) => entry(node, each))));
