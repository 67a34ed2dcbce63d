// The parts that all views are made of. All text goes in as text nodes, so none of it can become markup.
// @ts-check

/**
 * @typedef {{phase?: string, value?: string, finishedAt?: string}} Measurement
 * @typedef {{resume?: boolean, step?: number, wave?: number, gate?: number, release?: string}} Promotion
 * @typedef {{verb: string, full?: boolean, givesUp?: boolean, awaited?: boolean, refusal?: string,
 *            version?: string, prunes?: boolean, passesSet?: string}} Offer
 * @typedef {{role: string, name: string, weight: number, service?: string}} Destination
 * @typedef {{kind: string, name: string, namespace?: string, phase: string, tone: string,
 *            detail?: string, message?: string, next?: string, children?: Node[],
 *            measurements?: Measurement[], promotion?: Promotion,
 *            strategy?: string, role?: string, experiment?: string,
 *            destinations?: Destination[], maxWeight?: number, verified?: boolean, routers?: string[],
 *            commands?: Offer[], state?: string, pending?: string, diffTo?: string, diffMayBeAhead?: boolean,
 *            waitsForPerson?: boolean, troubled?: Node[], coveredBy?: string, versions?: string[], members?: Node[],
 *            wayBack?: {place?: number, refusal?: string}, history?: import("./timeline.js").Release[]}} Node
 * @typedef {{namespace: string, object: string}} Target
 * @typedef {Element | string | false | undefined} Child
 */

/** @param {string} id */
export const byId = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/** @type {(children: Child[]) => (Element | string)[]} */
export const present = (children) => children.flatMap((child) => (child ? [child] : []));

/**
 * @param {string} spec a tag and its classes: "div.card"
 * @param {Record<string, string | number>} attributes
 * @param {Child[]} children
 */
export function make(spec, attributes = {}, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = ["svg", "polyline", "circle", "title"].includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...present(children));
  return element;
}

/** @type {Map<string, string>} What each panel was last drawn from. */
const drawn = new Map();

/**
 * Redraws a panel if its source has changed, keeping the focus and the scroll position.
 * @param {string} id
 * @param {unknown} source
 * @param {() => Child[]} draw
 */
export function update(id, source, draw) {
  const panel = byId(id);
  const text = JSON.stringify(source);
  // Replacing what is being pressed would lose the click. The next poll draws it.
  if (drawn.get(id) === text || panel.querySelector("a:active, button:active")) return;
  drawn.set(id, text);
  const focus = document.activeElement?.getAttribute("data-key");
  const scroll = panel.querySelector(".flow")?.scrollLeft ?? 0;
  panel.replaceChildren(...present(draw()));
  panel.querySelector(".flow")?.scrollTo(scroll, 0);
  const again = focus && panel.querySelector(`[data-key="${CSS.escape(focus)}"]`);
  if (again instanceof HTMLElement) again.focus({ preventScroll: true });
}

/** @type {(node: Node, ...kinds: string[]) => Node[]} */
export const childrenOf = (node, ...kinds) => (node.children ?? []).filter((child) => kinds.includes(child.kind));

/** @type {(node: Node) => Node[]} */
export const descendantsOf = (node) => (node.children ?? []).flatMap((child) => [child, ...descendantsOf(child)]);

/** @type {(node: Node) => Target} */
export const targetOf = (node) => ({
  namespace: node.namespace ?? "",
  object: `${node.kind.toLowerCase()}/${node.name}`,
});

/** @type {(place: Record<string, string>) => string} */
export const linkTo = (place) => `#${new URLSearchParams(place)}`;

/** @type {(node: {tone: string, phase: string}) => Element} */
export const sign = (node) => make(`span.sign.${node.tone}`, { role: "img", "aria-label": node.phase });

/** @type {(node: {tone: string, phase: string}) => Element} */
export const badge = (node) => make(`span.badge.${node.tone}`, {}, node.phase.replace(/(?<=[a-z])[A-Z]/g, (c) => ` ${c.toLowerCase()}`));

/** @type {(node: Node) => Child} */
export const detail = (node) => node.detail && make("span.detail", {}, node.detail);

/**
 * In the reader's own zone, and with no date if it is today's.
 * @type {(time: string) => string}
 */
export function clock(time) {
  const date = new Date(time);
  if (Number.isNaN(date.getTime())) return time;
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString(undefined, { dateStyle: today ? undefined : "medium", timeStyle: "medium", hourCycle: "h23" });
}

/**
 * A message is written for a terminal, and in Argo's words where its tools expect them.
 * @type {(text: string) => string}
 */
export const plainer = (text) =>
  text
    .replace(/\bCanaryPauseStep\b/g, "paused at a canary step")
    .replace(/\bInconclusiveAnalysisRun\b/g, "paused by an inconclusive analysis")
    .replace(/\bInconclusiveExperiment\b/g, "paused by an inconclusive experiment")
    .replace(/\bBlueGreenPause\b/g, "paused before its promotion")
    .replace(/\b\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z/g, clock)
    .replace(/\b((?:\d+[hm])*\d+)\.\d{3}s\b/g, "$1s");

/** @type {(text: string) => Child[]} */
export const prose = (text) =>
  plainer(text)
    .replace(/: ((?:sluice|kubectl) [^`]*)$/, ": `$1`")
    .split(/`([^`]+)`/)
    .map((part, i) => (i % 2 ? make("code", {}, part) : part));

/** @type {(node: Node) => Child} */
export const message = (node) =>
  node.message && make(`p.message.${node.tone}`, { title: plainer(node.message).replaceAll("`", "") }, ...prose(node.message));

/** @type {(node: Node) => Child} */
export const nextStep = (node) => node.next && make("div.next", {}, ...node.next.split("\n").map((line) => make("p", {}, ...prose(line))));

/** @type {(node: Node) => Child} */
export const pending = (node) =>
  node.pending && make("p.pending", { role: "status" }, `Pending: ${node.pending}. The controller has yet to take it up.`);
