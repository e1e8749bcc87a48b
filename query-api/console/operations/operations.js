// The operator's page: dead letters, rebuilds and frozen sets.

/** @import { DeadLetter, FrozenSet, Listing, Rebuild, Status, Visit } from "../types.js" */
import { find, get, getAll, path } from "../api.js";
import { confirmCommand } from "../command.js";
import { h, patch } from "../dom.js";
import { link } from "../links.js";
import { keepFresh } from "../live.js";
import { button, buttons, card, checkbox, empty, heading, input } from "../parts.js";
import { may } from "../session.js";
import { count, minute, number } from "../words.js";
import { checkStatus, lettersCard, retriesCard, subscribersCard } from "./health.js";

const SHOWN = 20;
const REBUILDS_SHOWN = 5;

/** @param {Visit} visit */
export function showOperations(visit) {
  const { after, rebuild: id } = visit.params;
  keepFresh(visit, async () => {
    /** @type {[Status, Listing<DeadLetter>, Listing<DeadLetter>, FrozenSet[], Listing<Rebuild>, Rebuild | null]} */
    const [status, letters, retries, sets, rebuilds, linked] = await Promise.all([
      checkStatus(visit.signal),
      get("dead-letters", { after, limit: SHOWN }),
      get("retries", { limit: SHOWN }),
      getAll("views"),
      get("rebuilds", { limit: REBUILDS_SHOWN }),
      id ? find(path`rebuilds/${id}`) : null,
    ]);
    const listed = linked ? [linked, ...rebuilds.items.filter((other) => other.id !== id)] : rebuilds.items;
    patch(visit.root, heading("Operations"), h("div", { class: "columns" },
      h("div", {}, lettersCard(letters, true), retriesCard(retries), rebuildsCard(listed), setsCard(sets)),
      h("div", {}, subscribersCard(status))));
  });
}

/** @param {Rebuild[]} rebuilds */
function rebuildsCard(rebuilds) {
  return card("Rebuilds", may("startRebuild") && button("Rebuild the views", startRebuild),
    rebuilds.length === 0 && empty("None. A rebuild replays the log from the start into fresh views."),
    h("ul", { class: "rows" }, rebuilds.map(rebuildRow)));
}

/** @param {Rebuild} rebuild */
function rebuildRow({ id, name, requested_at, state, position, target, differences, first_differences, error }) {
  const outcome = {
    running: `Replaying: position ${number(position)} of ${number(target)}.`,
    done: `Done: replayed to position ${number(position)}.`,
    failed: `Failed: ${error}`,
    cancelled: "Cancelled: the set was dropped before it was built.",
  }[state];
  return h("li", { "data-key": id }, h("div", { class: "grows" },
    h("b", {}, name ? `The set ${name}` : "The live views"), requested_at && h("small", {}, `Asked for ${minute(requested_at)}`),
    state === "running" && h("progress", { max: 1, value: position / (target || 1), "aria-label": "Replayed" }),
    h("p", { class: state === "failed" && "bad" }, outcome, differences !== null && ` ${count(differences, "difference")} from the live views.`),
    first_differences.length > 0 && h("pre", { tabindex: 0 }, first_differences.join("\n"))));
}

/** @param {FrozenSet[]} sets */
function setsCard(sets) {
  return card("Frozen sets", may("startRebuild") && button("Freeze a set", freeze),
    sets.length === 0 && empty("None. A frozen set shows the whole shop as it stood at one moment."),
    h("ul", { class: "rows" }, sets.map(({ name, position, frozen_at, digest }) => h("li", { "data-key": name },
      h("div", { class: "grows" },
        h("a", { href: link("", { view: name }), class: "id" }, name),
        h("small", {}, frozen_at && `As of ${minute(frozen_at)}, `, `at position ${number(position)}`),
        h("small", {}, digest ? `Digest ${digest}` : "Not built yet")),
      may("dropFrozenSet") && buttons(button("Drop", () => drop(name)))))));
}

function startRebuild() {
  confirmCommand({
    title: "Rebuild the views?",
    effect: "The whole log is replayed into new views, which then replace the live ones. Nothing is charged or sent again.",
    fields: checkbox("Count the differences from the live views", "verify", true),
    verb: "Rebuild",
    done: "Rebuild started.",
    requests: ({ verify }) => [{ route: "rebuilds", body: { verify: Boolean(verify) } }],
  });
}

function freeze() {
  confirmCommand({
    title: "Freeze a set",
    effect: "A second set of views is built beside the live one, and stays at the moment that you choose.",
    fields: [
      input("Name", "name", { required: true, maxlength: 64, placeholder: "year-end" }),
      input("As of (your time; empty for now)", "moment", { type: "datetime-local", step: 1 }),
    ],
    verb: "Freeze",
    done: "The set is being built.",
    // "Now" is when it is sent, however long the dialog has been open.
    requests: async ({ name, moment }) =>
      [{ route: "rebuilds", body: moment ? { name, as_of: new Date(moment) } : { name, at: (await get("status")).head } }],
  });
}

/** @param {string} name */
function drop(name) {
  confirmCommand({
    title: `Drop ${name}?`,
    effect: "Links to this set stop working. The log is untouched, so it can be frozen again.",
    verb: "Drop",
    done: "Set dropped.",
    grave: true,
    requests: () => [{ route: path`views/${name}/drop`, body: {} }],
  });
}
