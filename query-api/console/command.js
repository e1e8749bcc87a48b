// The dialog through which every command is confirmed and sent.

/** @import { Delivery, Request } from "./delivery.js" */
/** @import { Child } from "./dom.js" */
/** @import { Form } from "./fields.js" */
/** @import { Order } from "./types.js" */
import { Problem } from "./api.js";
import { abandon, canSend, deliver, prepare } from "./delivery.js";
import { notice, openDialog, toast } from "./dialog.js";
import { h, patch } from "./dom.js";
import { refresh } from "./live.js";
import { button, buttons } from "./parts.js";
import { explain } from "./problems.js";

/** A scanner's keys, and a second click, come sooner than this after the last. A decision does not. */
const QUIET_MS = 250;
const RECHECK_MS = 2000;
const IN_DOUBT = "No answer came, so it is not known whether this was recorded. Send it again to find out: it will not be done twice.";
const OTHER_KEY = "It is not known whether this was recorded, and only the key that sent it can safely send it again. Sign in with that key, or look it up.";

/**
 * @typedef {object} Command
 * @property {string} title
 * @property {string} effect What will happen, in a sentence or two.
 * @property {string} verb The label of the button that sends it.
 * @property {string} done
 * @property {boolean} [grave] Whether it gives something up for good.
 * @property {Child} [fields]
 * @property {Order} [order] The one that it is about.
 * @property {(form: Form) => Request[] | Promise<Request[]>} requests It may throw a RangeError to refuse the fields.
 * @property {(form: Form) => Promise<Child>} [check] Gives what to show before it is confirmed. It may throw likewise.
 * @property {(error: unknown) => boolean} [onRefusal] Answers true if it has dealt with a refusal itself.
 * @property {(recorded: Delivery[]) => void} [after]
 */

/** @param {HTMLFormElement} form @returns {Form} */
export function typed(form) {
  return Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, String(value).trim()]).filter(([, value]) => value));
}

/** @param {Command} command */
export function confirmCommand(command) {
  const [outlook, error] = [h("div", { class: "outlook", role: "status" }), h("p", { class: "error", role: "alert" })];
  // `disabled` would drop the keyboard's focus.
  const submit = h("button", { class: command.grave ? "primary grave" : "primary", "aria-disabled": "true" }, command.verb);
  const back = button("Go back", () => dialog.close());
  const fields = h("fieldset", { class: "plain" }, command.fields);
  const form = h("form", { novalidate: true, onsubmit, onkeydown },
    h("p", { class: "soft" }, command.effect), fields, h("footer", {}, outlook, error, buttons(back, submit)));
  const dialog = openDialog(command.title, form);
  /** What has been sent, for as long as its outcome is open. @type {Delivery[] | null} */
  let sent = null;
  let [timer, round, isSending] = [0, 0, false];
  const contents = () => JSON.stringify([...new FormData(form)]);
  /** The contents whose effect is shown, or nothing while the button is held back. */
  let reviewed = "";

  /** Holds the button back until the fields have been left alone, and their effect is shown. */
  function hold() {
    if (sent) return;
    [submit.ariaDisabled, reviewed] = ["true", ""];
    reviewIn(QUIET_MS);
  }

  function reviewIn(/** @type {number} */ ms) {
    clearTimeout(timer);
    const own = ++round;
    timer = setTimeout(async () => {
      if (!dialog.open) return;
      const { shown, isReady, fault } = await review(command, form);
      if (own !== round || !dialog.open || (fault && command.onRefusal?.(fault))) return;
      patch(outlook, shown);
      [submit.ariaDisabled, reviewed] = [isReady ? null : "true", contents()];
      reviewIn(RECHECK_MS);
    }, ms);
  }

  function onkeydown(/** @type {KeyboardEvent} */ event) {
    // A scanner ends with Enter, so in a field that only moves on: to what is missing, or to the button.
    if (event.key === "Enter" && event.target instanceof HTMLInputElement) {
      event.preventDefault();
      (firstMissing(form) ?? submit).focus();
      hold();
    } else if (event.target === submit && event.key.length === 1 && event.key !== " ") {
      hold();
    }
  }

  async function onsubmit(/** @type {Event} */ event) {
    event.preventDefault();
    if (submit.ariaDisabled === "true") return;
    [submit.ariaDisabled, round] = ["true", round + 1];
    clearTimeout(timer);
    patch(error);
    try {
      sent ??= prepare(await command.requests(typed(form)));
    } catch (fault) {
      patch(error, `${explain(fault)} Nothing was sent.`);
      return hold();
    }
    [isSending, fields.disabled, back.textContent] = [true, true, "Close"];
    await deliver(sent);
    isSending = false;
    if (!dialog.open) return conclude(command, sent, waiting);
    if (sent.some(({ state }) => state === "unknown")) {
      patch(error, IN_DOUBT);
      [submit.textContent, submit.ariaDisabled] = ["Send again", null];
      return;
    }
    const ended = sent;
    sent = null;
    if (ended.some(({ state }) => state === "recorded")) {
      dialog.close();
      return conclude(command, ended);
    }
    if (command.onRefusal?.(ended[0].error)) return;
    patch(error, "Nothing was recorded. ", refusals(command, ended));
    [fields.disabled, back.textContent, submit.textContent] = [false, "Go back", command.verb];
    refresh();
    hold();
  }

  /** Stands in for a dialog that was closed before its answer came. @type {HTMLElement | undefined} */
  let waiting;
  dialog.addEventListener("close", () => {
    clearTimeout(timer);
    if (isSending) waiting = notice(h("p", {}, h("b", {}, command.title), ": sent, and not answered yet."));
    else if (sent) conclude(command, sent);
  });
  form.addEventListener("input", () => {
    // Firefox also reports input when a time field loses the focus, which must not cancel a click on the button.
    if (contents() === reviewed) return;
    patch(error);
    hold();
  });
  hold();
  return { dialog, form };
}

/** @param {HTMLFormElement} form */
function firstMissing(form) {
  const required = /** @type {HTMLInputElement[]} */ ([...form.querySelectorAll("[required]")]);
  return required.find(({ value }) => !value.trim());
}

/** @param {Command} command @param {HTMLFormElement} form */
async function review(command, form) {
  try {
    const missing = firstMissing(form);
    if (missing) throw new RangeError(`fill in “${missing.closest("label")?.firstChild?.textContent}”`);
    await command.requests(typed(form));
    return { shown: await command.check?.(typed(form)), isReady: true };
  } catch (fault) {
    if (!(fault instanceof Problem || fault instanceof RangeError)) throw fault;
    const advice = fault instanceof Problem && fault.mayPass && " Nothing has been sent. Trying again…";
    return { shown: h("p", { class: "warn" }, explain(fault, command.order), advice), isReady: false, fault };
  }
}

/**
 * Says how a command ended, once its dialog has gone.
 * @param {Command} command @param {Delivery[]} deliveries @param {HTMLElement} [earlier] The notice that this replaces.
 */
function conclude(command, deliveries, earlier) {
  earlier?.remove();
  refresh();
  const title = h("b", {}, command.title);
  if (deliveries.some(({ state }) => state === "unknown" || state === "unsent")) {
    const again = button("Send again", async () => {
      again.disabled = true;
      await deliver(deliveries);
      conclude(command, deliveries, banner);
    });
    const banner = notice(h("p", {}, title, ": ", canSend(deliveries) ? IN_DOUBT : OTHER_KEY), again);
    banner.lastChild?.addEventListener("click", () => abandon(deliveries));
    return;
  }
  const recorded = deliveries.filter(({ state }) => state === "recorded");
  if (recorded.length < deliveries.length) {
    notice(h("p", {}, title, recorded.length ? ": some were not recorded. " : ": nothing was recorded. ", refusals(command, deliveries)));
  } else if (earlier) {
    notice(h("p", {}, title, `: ${command.done}`));
  } else {
    toast(command.done);
  }
  if (recorded.length) command.after?.(recorded);
}

/** @param {Command} command @param {Delivery[]} deliveries */
function refusals({ order }, deliveries) {
  const refused = deliveries.filter(({ state }) => state === "refused");
  return refused.map(({ label, error }) => `${label ? `${label}: ` : ""}${explain(error, order)}`).join(" ");
}
