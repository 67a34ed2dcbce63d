// The page of one object: a set's waves, an Application's contents, a Rollout's steps, an Experiment's parts.
// @ts-check
import { badge, childrenOf, clock, detail, linkTo, make, message, nextStep, pending, sign, targetOf } from "./dom.js";
import { buttons } from "./orders.js";
import { drawTraffic } from "./traffic.js";

/** @typedef {import("./dom.js").Node} Node */
/** @typedef {import("./dom.js").Child} Child */

/** A wave with more apps than this shows them as squares, and as cards only those in trouble. */
const MAX_CARDS = 8;

/** @type {(node: Node, level: string, ...more: Child[]) => Element} */
export function heading(node, level, ...more) {
  const title = make("div.line", {}, make(level, {}, node.name), badge(node), detail(node));
  const kind = make("span.kind", {}, node.namespace ? `${node.kind} in ${node.namespace}` : node.kind);
  return make(
    "header",
    {},
    make("div.line", {}, make("div", {}, kind, title), node.commands && buttons(node, ...more)),
    (node.message || node.next) && make(`div.cause.${node.tone}`, {}, message(node), nextStep(node)),
    pending(node),
  );
}

/** @type {(measurements: import("./dom.js").Measurement[]) => Child} */
function chart(measurements) {
  const values = measurements.map((each) => parseFloat((each.value ?? "").replace(/^\[/, "")));
  const known = values.filter(Number.isFinite);
  const [low, high] = [Math.min(0, ...known), Math.max(0, ...known)];
  const spots = measurements.map((measurement, i) => ({
    measurement,
    x: 8 + (144 * (i + 0.5)) / measurements.length,
    y: Number.isFinite(values[i]) && high > low ? 36 - (28 * (values[i] - low)) / (high - low) : 36,
  }));
  const dots = spots.map(({ measurement, x, y }) => {
    const tone = { Successful: "good", Failed: "bad", Error: "bad" }[measurement.phase ?? ""] ?? "held";
    const words = [measurement.phase, measurement.value, clock(measurement.finishedAt ?? "")].filter(Boolean).join("  ");
    return make(`circle.${tone}`, { cx: x, cy: y, r: 3.5 }, make("title", {}, words));
  });
  const line = make("polyline", { points: spots.map(({ x, y }) => `${x},${y}`).join(" ") });
  return spots.length > 0 && make("svg.chart", { viewBox: "0 0 160 44", role: "img" }, line, ...dots);
}

/**
 * A step, a gate, a metric or a ReplicaSet, with what lies under it.
 * @param {Node} node
 * @param {string} [namespace] of the Rollout whose step it is
 * @returns {Element}
 */
function item(node, namespace = "") {
  const href = node.experiment && linkTo({ namespace, object: `experiment/${node.experiment}` });
  const more = href ? make("a.detail.link", { href, "data-key": href }, node.detail) : detail(node);
  return make(
    `li.${node.tone}`,
    {},
    sign(node),
    make(
      "div",
      {},
      make("div.line", {}, make("b", {}, node.name), make("span.phase", {}, node.phase), more),
      message(node),
      chart(node.measurements ?? []),
      node.children && make("ul.items", {}, ...node.children.map((child) => item(child))),
    ),
  );
}

/** @type {(title: string, nodes: Node[], style: string, namespace?: string) => Child} */
const section = (title, nodes, style, namespace) =>
  nodes.length > 0 && make("section", {}, make("h4", {}, title), make(`ul.${style}`, {}, ...nodes.map((node) => item(node, namespace))));

/** @type {(node: Node) => Child[]} */
const rollout = (node) => [
  drawTraffic(node),
  make(
    "div.canary",
    {},
    section("Steps", childrenOf(node, "Step"), "steps", node.namespace),
    section("Stages", childrenOf(node, "Stage"), "steps"),
    make(
      "div",
      {},
      section("Pods", childrenOf(node, "ReplicaSet"), "items"),
      section("Analyses", childrenOf(node, "Analysis"), "items"),
    ),
  ),
];

/** @type {(node: Node) => Element} */
const experiment = (node) =>
  make(
    "div.canary",
    {},
    make("div", {}, section("Templates", childrenOf(node, "Template"), "items")),
    make("div", {}, section("Analyses", childrenOf(node, "Analysis"), "items")),
  );

/** @type {(app: Node) => Child[]} */
function contents(app) {
  const rollouts = childrenOf(app, "Rollout").map((node) => make("article.panel", {}, heading(node, "h3"), ...rollout(node)));
  const others = (app.children ?? []).filter((node) => node.kind !== "Rollout");
  const named = others.map((node) => ({ ...node, name: `${node.kind} ${node.name}` }));
  return [others.length > 0 && make("article.panel", {}, make("ul.items", {}, ...named.map((node) => item(node)))), ...rollouts];
}

/**
 * What lies beneath a set's waves, or beneath the heading of another object.
 * @type {(node: Node | null, app: Node | null) => Child[]}
 */
export function drawInside(node, app) {
  if (node?.kind === "Rollout") return [make("article.panel", {}, ...rollout(node))];
  if (node?.kind === "Experiment") return [make("article.panel", {}, experiment(node))];
  if (node?.kind === "Application") return contents(node);
  if (!app) return [];
  // Its message is usually that of something in it, which is shown there with its buttons.
  const repeats = app.children?.some((child) => child.message && app.message?.endsWith(child.message));
  const bare = { ...app, children: [], ...(repeats && { message: "", next: "" }) };
  return [heading(bare, "h2", make("a.button", { href: linkTo(targetOf(app)) }, "Its page")), ...contents(app)];
}

/** @type {(apps: Node[], set: Node, open: string | null) => Child[]} */
function appLinks(apps, set, open) {
  /** @type {(app: Node, style: string, ...children: Child[]) => Element} */
  const link = (app, style, ...children) => {
    const href = linkTo({ ...targetOf(set), app: app.name });
    const title = `${app.name}: ${app.phase}`;
    const attributes = { href, title, "data-key": style + href, "aria-current": String(app.name === open) };
    return make(`a.${style}.${app.tone}`, attributes, ...children);
  };
  const crowded = apps.length > MAX_CARDS;
  const urgent = ["bad", "held", "busy"].flatMap((tone) => apps.filter((app) => app.tone === tone));
  const cards = (crowded ? urgent.slice(0, MAX_CARDS / 2) : apps).map((app) =>
    link(
      app,
      "card",
      make("div.line", {}, sign(app), make("b", {}, app.name), detail(app)),
      make("span.phase", {}, [app.phase, childrenOf(app, "Rollout")[0]?.detail].filter(Boolean).join(" · ")),
      app.tone !== "idle" && message(app),
    ),
  );
  return [crowded && make("div.squares", {}, ...apps.map((app) => link(app, "square"))), ...cards];
}

/** @type {(title: string, node: Node, style: string, ...children: Child[]) => Element} */
const column = (title, node, style, ...children) =>
  make(`section.${style}.${node.tone}`, {}, make("div.line", {}, make("h4", {}, title), badge(node)), ...children);

/** @type {(set: Node, open: string | null) => Element} */
export function flow(set, open) {
  const charts = childrenOf(set, "Chart").map((node) => {
    const [version, ...rest] = (node.detail ?? "").split(", ");
    const rule = make("span.detail", {}, `${node.name} ${rest.join(", ")}`);
    return column("Chart", node, "source", make("b.version", {}, version), rule, message(node));
  });
  const waves = childrenOf(set, "Wave").flatMap((wave) => {
    const apps = appLinks(childrenOf(wave, "Application"), set, open);
    const gates = section("Gates", childrenOf(wave, "Gate"), "items");
    if (gates instanceof Element) gates.classList.add("gates");
    return [column(`Wave ${wave.name}`, wave, "wave", detail(wave), ...apps), gates];
  });
  const loose = childrenOf(set, "Application");
  const others = make("section.wave", {}, make("h4", {}, waves.length ? "In no wave" : "Applications"));
  for (const link of appLinks(loose, set, open)) if (link) others.append(link);
  return make("div.flow", {}, ...charts, ...waves, loose.length > 0 && others);
}
