// Turns outlines into elements. All text goes in as text nodes, so none of it can become markup.
// @ts-check

/**
 * @typedef {{phase?: string, value?: string, finishedAt?: string}} Measurement
 * @typedef {{resume?: boolean, step?: number, wave?: number, gate?: number, release?: string}} Promotion
 * @typedef {{kind: string, name: string, namespace?: string, phase: string, tone: string,
 *            detail?: string, message?: string, children?: Node[],
 *            measurements?: Measurement[], promotion?: Promotion}} Node
 * @typedef {{namespace: string, object: string}} Target
 * @typedef {(target: Target, verb: string, promotion?: Promotion) => void} Order
 * @typedef {Element | string | false | undefined} Child
 */

/** A wave with more apps than this shows them as squares, and as cards only those in trouble. */
const MAX_CARDS = 8;
const MAX_LISTED = 300;

/**
 * @param {string} spec a tag and its classes: "div.card"
 * @param {Record<string, string | number>} attributes
 * @param {Child[]} children
 */
function make(spec, attributes = {}, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = ["svg", "polyline", "circle", "title"].includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  for (const child of children) if (child) element.append(child);
  return element;
}

/** @type {(node: Node, ...kinds: string[]) => Node[]} */
const childrenOf = (node, ...kinds) => (node.children ?? []).filter((child) => kinds.includes(child.kind));

/** @type {(node: Node) => Target} */
export const targetOf = (node) => ({
  namespace: node.namespace ?? "",
  object: `${node.kind.toLowerCase()}/${node.name}`,
});

/** @type {(node: Node) => Element} */
const sign = (node) => make(`span.sign.${node.tone}`, { role: "img", "aria-label": node.phase });

/** @type {(node: Node) => Element} */
const badge = (node) => make(`span.badge.${node.tone}`, {}, node.phase);

/** @type {(node: Node) => Child} */
const detail = (node) => node.detail && make("span.detail", {}, node.detail);

/**
 * A message is written for a terminal, and in Argo's words where its tools expect them.
 * @type {(text: string) => Child[]}
 */
const prose = (text) =>
  text
    .replace(/\bCanaryPauseStep\b/, "paused at a canary step")
    .replace(/\bInconclusiveAnalysisRun\b/, "paused by an inconclusive analysis")
    .replace(/(T\d\d:\d\d:\d\d)\.\d+Z/g, "$1Z")
    .split(/`([^`]+)`/)
    .map((part, i) => (i % 2 ? make("code", {}, part) : part));

/** @type {(node: Node) => Child} */
const message = (node) =>
  node.message && make(`p.message.${node.tone}`, { title: node.message }, ...prose(node.message));

/** What each tone is called, the most urgent first. */
const TONES = { bad: "failing", held: "waiting", busy: "under way", idle: "pending", good: "healthy" };

/** @type {(nodes: Node[]) => Node[]} */
export const byUrgency = (nodes) => Object.keys(TONES).flatMap((tone) => nodes.filter((node) => node.tone === tone));

/** @type {(nodes: Node[]) => Element} */
function counts(nodes) {
  const each = Object.entries(TONES).map(([tone, word]) => {
    const count = nodes.filter((node) => node.tone === tone).length;
    return count > 0 && make(`span.badge.${tone}`, {}, `${count} ${word}`);
  });
  return make("p.counts", {}, ...each);
}

/** @type {(releases: Node[], filter: string, open: Target) => Element[]} */
export function drawList(releases, filter, open) {
  const found = releases.filter((node) => {
    const text = `${node.namespace} ${node.kind} ${node.name} ${node.phase} ${node.detail ?? ""}`.toLowerCase();
    return filter.split(/\s+/).every((word) => text.includes(word));
  });
  const links = found.slice(0, MAX_LISTED).map((node) => {
    const target = targetOf(node);
    const href = `#${new URLSearchParams(target)}`;
    const current = target.namespace === open.namespace && target.object === open.object;
    return make(
      "a",
      { href, "data-key": href, "aria-current": String(current) },
      sign(node),
      make("b", {}, node.name),
      make("span.detail", {}, `${node.kind} in ${node.namespace}`),
    );
  });
  const rest = found.length - links.length;
  const more = rest ? [make("p.detail", {}, `${rest} more; use the filter`)] : [];
  return [counts(found), ...links, ...more];
}

/** @type {(promotion: Promotion | undefined) => string} */
function placeOf(promotion) {
  if (promotion?.gate) return `wave ${promotion.wave}, gate ${promotion.gate}`;
  return promotion?.step ? `step ${promotion.step}` : "";
}

/**
 * The release may have moved on just before the click, so a promotion always says what it passes.
 * @type {(verb: string, node: Node) => string | false}
 */
function questionBefore(verb, node) {
  const { object } = targetOf(node);
  if (verb === "abort") return `Abort ${object}?`;
  if (verb !== "promote") return false;
  if (node.promotion?.resume) return `Resume ${object}?`;
  return `Promote ${object} past ${placeOf(node.promotion)}?\n\n${node.message ?? ""}`;
}

/** @type {(node: Node, order: Order) => Element} */
function buttons(node, order) {
  const failed = ["Degraded", "Halted", "RolledBack", "RollingBack"].includes(node.phase);
  const moving = ["Progressing", "Paused"].includes(node.phase);
  const usable = { promote: Boolean(node.promotion), abort: moving, retry: failed };
  const all = Object.entries(usable).map(([verb, enabled]) => {
    const promotion = verb === "promote" ? node.promotion : undefined;
    const label = promotion?.resume ? "resume" : `${verb} ${placeOf(promotion)}`.trim();
    const button = make(`button.${verb}`, { "data-key": `${verb} ${node.kind} ${node.name}` }, label);
    button.toggleAttribute("disabled", !enabled);
    button.addEventListener("click", (event) => {
      if (event instanceof MouseEvent && event.detail > 1) return;
      const question = questionBefore(verb, node);
      if (!question || confirm(question)) order(targetOf(node), verb, promotion);
    });
    return button;
  });
  return make("div.buttons", {}, ...all);
}

/** @type {(node: Node, level: string, order: Order) => Element} */
function heading(node, level, order) {
  const commands = node.namespace && ["Rollout", "ApplicationSet"].includes(node.kind);
  return make(
    "header",
    {},
    make("span.kind", {}, node.namespace ? `${node.kind} in ${node.namespace}` : node.kind),
    make("div.line", {}, make(level, {}, node.name), badge(node), detail(node), commands && buttons(node, order)),
    message(node),
  );
}

/** @type {(measurements: Measurement[]) => Child} */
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
    const words = [measurement.phase, measurement.value, measurement.finishedAt].filter(Boolean).join("  ");
    return make(`circle.${tone}`, { cx: x, cy: y, r: 3.5 }, make("title", {}, words));
  });
  const line = make("polyline", { points: spots.map(({ x, y }) => `${x},${y}`).join(" ") });
  return spots.length > 0 && make("svg.chart", { viewBox: "0 0 160 44", role: "img" }, line, ...dots);
}

/**
 * A step, a gate, a metric or a ReplicaSet, with what lies under it.
 * @type {(node: Node) => Element}
 */
function item(node) {
  return make(
    `li.${node.tone}`,
    {},
    sign(node),
    make(
      "div",
      {},
      make("div.line", {}, make("b", {}, node.name), make("span.phase", {}, node.phase), detail(node)),
      message(node),
      chart(node.measurements ?? []),
      node.children && make("ul.items", {}, ...node.children.map(item)),
    ),
  );
}

/** @type {(title: string, nodes: Node[], style: string) => Child} */
const section = (title, nodes, style) =>
  nodes.length > 0 && make("section", {}, make("h4", {}, title), make(`ul.${style}`, {}, ...nodes.map(item)));

/** @type {(node: Node) => Element} */
const canary = (node) =>
  make(
    "div.canary",
    {},
    section("Steps", childrenOf(node, "Step"), "steps"),
    make(
      "div",
      {},
      section("Pods", childrenOf(node, "ReplicaSet"), "items"),
      section("All along", childrenOf(node, "Analysis"), "items"),
    ),
  );

/** @type {(app: Node, order: Order) => Element[]} */
function contents(app, order) {
  const rollouts = childrenOf(app, "Rollout").map((node) =>
    make("article.panel", {}, heading(node, "h3", order), canary(node)),
  );
  const others = (app.children ?? []).filter((node) => node.kind !== "Rollout");
  const named = others.map((node) => ({ ...node, name: `${node.kind} ${node.name}` }));
  return others.length ? [make("article.panel", {}, make("ul.items", {}, ...named.map(item))), ...rollouts] : rollouts;
}

/** @type {(app: Node | null, order: Order) => Element[]} */
export function drawInside(app, order) {
  if (!app) return [];
  // Its message is usually that of something in it, which is shown there.
  const repeats = app.children?.some((child) => child.message && app.message?.endsWith(child.message));
  return [heading(repeats ? { ...app, message: "" } : app, "h2", order), ...contents(app, order)];
}

/** @type {(apps: Node[], set: Node, open: string | null) => Child[]} */
function appLinks(apps, set, open) {
  /** @type {(app: Node, style: string, ...children: Child[]) => Element} */
  const link = (app, style, ...children) => {
    const href = `#${new URLSearchParams({ ...targetOf(set), app: app.name })}`;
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
function flow(set, open) {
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

/** @type {(node: Node | null, open: string | null, order: Order) => Element[]} */
export function drawRelease(node, open, order) {
  if (!node) return [make("p.detail", {}, "There are no Rollouts, Applications or ApplicationSets yet.")];
  if (node.kind === "Application") return drawInside(node, order);
  const body = node.kind === "Rollout" ? make("article.panel", {}, canary(node)) : flow(node, open);
  return [heading(node, "h2", order), body];
}
