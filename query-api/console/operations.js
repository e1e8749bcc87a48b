// The operator's page: dead letters, rebuilds and frozen sets.

/** @import { DeadLetter, FrozenSet, Listing, Rebuild, Status, Visit } from "./types.js" */
import { get, getAll, path } from "./api.js";
import { confirmCommand } from "./dialog.js";
import { h, patch } from "./dom.js";
import { checkStatus, lettersCard, subscribersCard } from "./health.js";
import { here, link, remember } from "./links.js";
import { keepFresh } from "./live.js";
import { button, buttons, card, checkbox, empty, heading, input } from "./parts.js";
import { count, number } from "./words.js";

/** @param {Visit} visit */
export function showOperations(visit) {
  keepFresh(visit, async () => {
    const { after, rebuild: id } = here().params;
    /** @type {[Status, Listing<DeadLetter>, FrozenSet[], Rebuild | null]} */
    const [status, letters, sets, rebuild] = await Promise.all([
      checkStatus(visit.signal),
      get("dead-letters", { after, limit: 20 }),
      getAll("views"),
      id ? get(path`rebuilds/${id}`) : null,
    ]);
    patch(visit.root, heading("Operations"), h("div", { class: "columns" },
      h("div", {}, lettersCard(letters, true), rebuildCard(rebuild), setsCard(sets, status.head)),
      h("div", {}, subscribersCard(status))));
  });
}

/** @param {Rebuild | null} rebuild */
function rebuildCard(rebuild) {
  const start = button("Rebuild the views", startRebuild);
  if (!rebuild) return card("Rebuild", start, empty("A rebuild replays the log from the start into fresh views."));
  const { state, position, target, differences, first_differences, error } = rebuild;
  const outcome = {
    running: `Replaying: position ${number(position)} of ${number(target)}.`,
    done: `Done: replayed to position ${number(position)}.`,
    failed: `Failed: ${error}`,
  }[state];
  return card("Rebuild", start,
    h("progress", { max: 1, value: state === "done" ? 1 : position / (target || 1), "aria-label": "Replayed" }),
    h("p", { role: "status", class: state === "failed" && "bad" }, outcome,
      differences !== null && ` ${count(differences, "difference")} from the live views.`),
    first_differences.length > 0 && h("pre", {}, first_differences.join("\n")));
}

/** @param {FrozenSet[]} sets @param {number} head */
function setsCard(sets, head) {
  return card("Frozen sets", button("Freeze a set", () => freeze(head)),
    sets.length === 0 && empty("None. A frozen set shows the whole shop as it stood at one moment."),
    h("ul", { class: "rows" }, sets.map(({ name, position }) => h("li", { "data-key": name },
      h("div", { class: "grows" },
        h("a", { href: link("", { view: name }) }, name), h("small", {}, `At position ${number(position)}`)),
      buttons(button("Drop", () => drop(name)))))));
}

/** @param {{id: string}} answer */
function watch({ id }) {
  if (here().section === "operations") remember({ rebuild: id });
}

function startRebuild() {
  confirmCommand({
    title: "Rebuild the views?",
    effect: "The whole log is replayed into new views, which then replace the live ones. Nothing is charged or sent again.",
    fields: checkbox("Count the differences from the live views", "verify", true),
    verb: "Rebuild",
    done: "Rebuild started.",
    request: ({ verify }) => ["rebuilds", { verify: Boolean(verify) }],
    after: watch,
  });
}

/** @param {number} head */
function freeze(head) {
  confirmCommand({
    title: "Freeze a set",
    effect: "A second set of views is built beside the live one, and stays at the moment that you choose.",
    fields: [
      input("Name", "name", { required: true, maxlength: 64, placeholder: "year-end" }),
      input("As of (your time; empty for now)", "moment", { type: "datetime-local", step: 1 }),
    ],
    verb: "Freeze",
    done: "The set is being built.",
    request: ({ name, moment }) => ["rebuilds", moment ? { name, as_of: new Date(moment) } : { name, at: head }],
    after: watch,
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
    request: () => [path`views/${name}/drop`, {}],
  });
}
