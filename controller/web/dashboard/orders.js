// The buttons, the dialog that confirms an order, and what became of the last one.
// @ts-check
import { byId, descendantsOf, make, message, present, prose, targetOf } from "./dom.js";
import { request } from "./server.js";

/** @typedef {import("./dom.js").Node} Node */
/** @typedef {import("./dom.js").Offer} Offer */
/** @typedef {import("./dom.js").Promotion} Promotion */
/**
 * @typedef {object} Order
 * @property {Node} node as it was shown: the server refuses the order if its release has changed since
 * @property {string} label
 * @property {string} [title] in the dialog and the notice, if the label says too little there
 * @property {string} effect what it will do, as sentences
 * @property {Record<string, string>} query
 * @property {string} [refusal] why it would not work
 * @property {boolean} [grave]
 * @property {boolean} [prunes] whether or not the person asks for that
 */

const NOTICE_MS = 5000;
const MAX_CANARY_BUTTONS = 3;

let noticeTimer = 0;

/**
 * It is always in view. A refusal stays until it is dismissed, or the next order is given.
 * @param {"good" | "busy" | "idle" | "bad"} tone
 * @param {string} text
 */
function notify(tone, text) {
  const notice = byId("notice");
  const dismiss = make("button", { "aria-label": "Dismiss" }, "✕");
  dismiss.addEventListener("click", () => (notice.hidden = true));
  notice.replaceChildren(make("span", {}, ...prose(text)), dismiss);
  notice.className = tone;
  notice.hidden = false;
  clearTimeout(noticeTimer);
  if (tone === "good" || tone === "idle") noticeTimer = setTimeout(() => (notice.hidden = true), NOTICE_MS);
}

/**
 * @param {Order} order
 * @param {Record<string, string>} answers
 */
async function send(order, answers) {
  const { node, query, title: label = order.label } = order;
  const target = targetOf(node);
  notify("busy", `${label}: sending the command to ${target.object}…`);
  await request("POST", "order", { ...target, state: node.state ?? "", ...query, ...answers }).then(
    () => notify("good", `${label}: command sent to ${target.object}.`),
    (error) => notify("bad", `${label} failed. ${error.message}`),
  );
}

const dialog = /** @type {HTMLDialogElement} */ (document.getElementById("confirm"));
const form = /** @type {HTMLFormElement} */ (dialog.querySelector("form"));

/** @type {(order: Order) => string | false | undefined} */
function deletionsOf({ node, query, prunes }) {
  if (node.kind !== "ApplicationSet") return prunes && "The objects that this version lacks are deleted, since automated.prune is set.";
  const pruned = "objects that the version lacks are deleted in each Application that has automated.prune.";
  return query.verb === "abort" ? `If it rolls back, the ${pruned}` : ["rollback", "retry"].includes(query.verb) && `The ${pruned}`;
}

/** @param {Order} order */
function confirm(order) {
  const { node, title = order.label } = order;
  const deletions = deletionsOf(order);
  byId("question").replaceChildren(
    ...present([
      make("span.kind", {}, `${node.kind} ${node.name} in ${node.namespace}`),
      make("h3", {}, `${title}?`),
      make("p", {}, order.effect),
      deletions && make("p", {}, make("b", {}, deletions)),
      node.tone !== "good" && message(node),
    ]),
  );
  form.reset();
  byId("pruning").hidden = order.prunes || node.kind !== "Application" || !["sync", "rollback"].includes(order.query.verb);
  byId("go").textContent = title;
  byId("go").className = order.grave ? "main grave" : "main";
  form.onsubmit = () => {
    const reason = byId("reason").value.trim();
    send(order, { ...(reason && { reason }), ...(byId("prune").checked && { prune: "true" }) });
  };
  dialog.showModal();
}

byId("cancel").addEventListener("click", () => dialog.close());
// The second half of a double click lands on whatever the dialog has put under the pointer.
dialog.addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !(event.target instanceof HTMLButtonElement)) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

/**
 * One that would not work can still be focused and pressed, and then says why.
 * @type {(order: Order, style: string, key: string) => Element}
 */
export function orderButton(order, style, key) {
  const { label, refusal, node } = order;
  const attributes = { "data-key": `${key} ${node.kind} ${node.name}`, "aria-disabled": String(Boolean(refusal)) };
  const button = make(`button.order${style}`, { ...attributes, title: refusal?.replaceAll("`", "") ?? order.effect }, label);
  button.addEventListener("click", () => (refusal ? notify("idle", `${label} would not work: ${refusal}`) : confirm(order)));
  return button;
}

/** @type {(promotion: Promotion | undefined) => string} */
export function placeOf(promotion) {
  if (promotion?.gate) return `wave ${promotion.wave}, gate ${promotion.gate}`;
  return promotion?.step ? `step ${promotion.step}` : "";
}

/** @type {Record<string, {label: string, grave?: boolean, effects: Record<string, string>}>} By verb, then by strategy or kind. */
const WORDS = {
  full: {
    label: "Promote fully",
    grave: true,
    effects: {
      Rollout: "All remaining steps and analyses are skipped, and every pod gets the new version.",
      blueGreen: "The pause and the analyses are skipped, and the active Service moves to the new pods once they are available.",
      ApplicationSet: "All remaining gates of this release are skipped. The waves keep their order.",
    },
  },
  givesUp: {
    label: "Give up the rollback",
    grave: true,
    effects: {
      ApplicationSet:
        "This promotion ends the rollback where it is. Applications that have not gone back keep the version that was being left.",
    },
  },
  pause: {
    label: "Pause",
    effects: {
      Rollout: "No further step starts until a person resumes it.",
      ApplicationSet: "No further sync or gate starts, in this release or the next, until a person resumes it.",
    },
  },
  abort: {
    label: "Abort",
    grave: true,
    effects: {
      Rollout: "The release fails, and all pods go back to the stable version.",
      blueGreen: "The release fails, and the active Service stays on the stable pods, or goes back to them.",
      ApplicationSet: "The release fails, with its canaries. It then halts or rolls back, as onFailure says.",
      Experiment: "It ends as Failed, and its pods go. A Rollout that waits for it is aborted.",
      Application: "The sync stops where it is, and fails. What it has applied stays.",
    },
  },
  retry: {
    label: "Retry",
    effects: {
      Rollout: "The version that was aborted or rolled back is released again, from the first step.",
      ApplicationSet: "The version that failed or was rolled back is released again, from wave 1 and with all its gates.",
    },
  },
  restart: { label: "Restart", effects: { Rollout: "Its pods are replaced, a few at a time, by pods of the same version." } },
};

/** An Application's Sync or Retry. @type {(node: Node, offer: Offer) => Order} */
function syncOf(node, { verb, refusal, version, prunes, passesSet }) {
  const applied = `Version ${version} is applied now, with its hooks.`;
  const order = { node, refusal, prunes, query: { verb } };
  if (verb === "retry") {
    const rest = node.phase === "RolledBack" ? "The rollback ends, and the Application follows its source again." : "";
    return { ...order, label: "Retry", effect: `${applied} ${rest}`.trim() };
  }
  if (!passesSet) return { ...order, label: "Sync", effect: applied };
  const warning =
    `The set ${passesSet} decides when this Application gets a version. This sync goes past its waves and gates, ` +
    "even if its release waits, has failed or was rolled back.";
  return { ...order, label: "Sync past the waves", grave: true, effect: `${warning} ${applied}` };
}

/** A button's label, and its effect. @type {(node: Node) => string[]} */
function promotionWords(node) {
  if (node.promotion?.resume) return ["Resume", "The release goes on from where it was paused. No step or gate is passed."];
  if (node.strategy === "blueGreen") return ["Promote", "The active Service moves to the new pods, once all of them are available."];
  const place = placeOf(node.promotion);
  return [`Promote ${place}`.trim(), `The release passes ${place}, and nothing else.`];
}

/** @type {(node: Node, offer: Offer) => Order} */
function orderOf(node, offer) {
  const { verb, refusal } = offer;
  if (node.kind === "Application" && verb !== "abort") return syncOf(node, offer);
  const words = WORDS[offer.full ? "full" : offer.givesUp ? "givesUp" : verb];
  if (words) {
    const query = { verb, ...(offer.full && { full: "true" }) };
    return { node, refusal, query, label: words.label, grave: words.grave, effect: words.effects[node.strategy ?? ""] ?? words.effects[node.kind] };
  }
  const named = Object.entries(node.promotion ?? {}).map(([key, value]) => [key, String(value)]);
  const [label, effect] = promotionWords(node);
  return { node, refusal, label, effect, query: { verb, ...Object.fromEntries(named) } };
}

/** @type {(node: Node) => Offer | undefined} */
export const awaitedOf = (node) => node.commands?.find((offer) => offer.awaited);

/**
 * The main button is the one that is waited for. That may be the Promote of a canary further down.
 * @type {(node: Node, ...more: import("./dom.js").Child[]) => Element}
 */
export function buttons(node, ...more) {
  const own = awaitedOf(node);
  const canaries = descendantsOf(node).filter((each) => awaitedOf(each)?.verb === "promote");
  const theirs = canaries.slice(0, own?.verb === "promote" ? 0 : MAX_CANARY_BUTTONS).map((canary) => {
    const order = orderOf(canary, /** @type {Offer} */ (awaitedOf(canary)));
    const twin = canaries.some((other) => other !== canary && other.name === canary.name);
    const label = `${order.label}${order.label === "Promote" ? "" : " of"} ${twin ? `${canary.namespace}/` : ""}${canary.name}`;
    return orderButton({ ...order, label }, ".main", `canary ${canary.namespace}`);
  });
  const ours = (node.commands ?? []).map((offer, i) => {
    const order = orderOf(node, offer);
    return orderButton(order, offer === own && !theirs.length ? ".main" : order.grave ? ".grave" : "", String(i));
  });
  return make("div.buttons", {}, ...theirs, ...ours, ...more);
}
