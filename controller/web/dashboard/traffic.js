// Where a Rollout's requests go: a routed canary's weights, or a blue-green's two Services.
// @ts-check
import { badge, childrenOf, detail, make, message, sign } from "./dom.js";

/** @typedef {import("./dom.js").Node} Node */
/** @typedef {import("./dom.js").Child} Child */

const EXPERIMENT_COLOURS = 3;

/** @type {(traffic: Node) => Child[]} */
function split(traffic) {
  let experiments = 0;
  const parts = (traffic.destinations ?? []).map((each) => ({
    ...each,
    share: `${Number(((100 * each.weight) / (traffic.maxWeight ?? 100)).toPrecision(7))}%`,
    colour: `to-${each.role}${each.role === "experiment" ? experiments++ % EXPERIMENT_COLOURS : ""}`,
  }));
  const segments = parts.flatMap((part) => {
    const segment = /** @type {HTMLElement} */ (make(`span.${part.colour}`, { title: `${part.name} ${part.share}` }));
    segment.style.flexGrow = String(part.weight);
    return part.weight > 0 ? [segment] : [];
  });
  const legend = parts.map((part) =>
    make(`li.${part.colour}`, part.service ? { title: `Service ${part.service}` } : {}, make("b", {}, part.share), part.name),
  );
  return [
    make(`div.split${traffic.verified ? "" : ".wanted"}`, { role: "img", "aria-label": traffic.detail ?? "" }, ...segments),
    make("ul.legend", {}, ...legend),
  ];
}

/** @type {(route: Node) => Element} */
const routeOf = (route) =>
  make(
    `li.${route.tone}`,
    {},
    sign(route),
    make(
      "div",
      {},
      make("div.line", {}, make("b", {}, `route ${route.name}`), make("span.phase", {}, route.phase), detail(route)),
      message(route),
    ),
  );

/** @type {(service: Node) => Element} */
function serviceOf(service) {
  const [, pods, image] = (service.detail ?? "").split(", ");
  return make(
    "div.service",
    {},
    make("div.line", {}, make("h4", {}, service.role), sign(service)),
    make("b", { title: image ?? "" }, image?.replace(/^.*\//, "") ?? pods ?? "not switched yet"),
    image && make("span.detail", {}, pods),
    make("span.detail", {}, `Service ${service.name}`),
  );
}

/** @type {(rollout: Node) => Child} */
export function drawTraffic(rollout) {
  const [traffic] = childrenOf(rollout, "Traffic");
  const services = childrenOf(rollout, "Service");
  if (!traffic) return services.length > 0 && make("section.traffic.services", { "aria-label": "Traffic" }, ...services.map(serviceOf));
  const routers = traffic.routers && make("span.detail", {}, `by ${traffic.routers.join(" and ")}`);
  return make(
    "section.traffic",
    { "aria-label": "Traffic" },
    make("div.line", {}, make("h4", {}, "Traffic"), badge(traffic), routers),
    ...split(traffic),
    message(traffic),
    traffic.children && make("ul.items", {}, ...traffic.children.map(routeOf)),
  );
}
