// The buttons that change something. A reader gets none.

/** @import { Child } from "../dom.js" */
/** @import { Change, Context, Topic } from "../types.js" */

import { post } from "../api.js";
import { h } from "../dom.js";
import { capitalised, counted } from "../format.js";
import { confirmDialog } from "./dialog.js";

/** @type {Record<Change, {effect: string, done: string}>} */
const CHANGES = {
  retry: {
    effect: "Retrying starts again from the foot of the ladder, in order within each key.",
    done: "Retrying",
  },
  discard: {
    effect: "A discarded message is dropped for good, and those behind it go on without it.",
    done: "Discarding",
  },
  replay: {
    effect:
      "A replay is sent under the same id. A receiver applies it only if its inbox lacks it; " +
      "a webhook or plain Kafka gets it again.",
    done: "Replaying",
  },
};

/**
 * Counts first, and then changes no more messages than it has shown.
 * @param {Context} context
 * @param {Change} change
 * @param {{ids: number[]} | {filter: Record<string, string>}} selection
 * @param {{subject: string, detail?: () => Child, label?: string}} words
 */
export function changeButton({ overview, side }, change, selection, { subject, detail, label }) {
  if (!overview.may_change || (change !== "retry" && side !== "outbox")) return null;
  const verb = capitalised(change);
  const path = `messages/${change}`;
  const dangerous = change === "discard";

  async function preview() {
    const { matched } = await post(path, { side, ...selection, dry_run: true });
    if (matched === 0) return { label: verb, summary: `There is nothing to ${change} any more.` };
    const messages = counted(matched, "message");
    return {
      label: `${verb} ${messages}`,
      summary: [h("strong", {}, messages), matched === 1 ? " matches." : " match."],
      async apply(/** @type {object} */ intent) {
        const { changed } = await post(path, { side, ...selection, ...intent, at_most: matched });
        return `${CHANGES[change].done} ${counted(changed, "message")}.`;
      },
    };
  }

  function onclick() {
    const body = [detail?.(), h("p", {}, CHANGES[change].effect)];
    confirmDialog({ title: `${verb} ${subject}`, body, dangerous, preview });
  }
  return h("button", { class: dangerous && "wary", "data-key": change, onclick }, label ?? verb);
}

/** @param {Context} context @param {Topic} topic */
export function pauseButton({ overview, side }, { topic, paused, configured }) {
  if (!overview.may_change || !(configured || paused)) return null;
  const action = paused ? "resume" : "pause";
  const label = capitalised(action);
  const effect = paused
    ? "The messages that have been waiting go on, in order."
    : "Its messages are kept, on every instance, until it is resumed. None is lost.";

  /** @param {object} intent */
  async function apply(intent) {
    await post(`topics/${encodeURIComponent(topic)}/${action}`, { side, ...intent });
    return `${label}d ${topic}.`;
  }

  const title = `${label} ${topic}`;
  const onclick = () =>
    confirmDialog({ title, body: h("p", {}, effect), preview: async () => ({ label, apply }) });
  return h("button", { "aria-label": title, onclick }, label);
}
