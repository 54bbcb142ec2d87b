// A part of a page that shows an answer of the API, with its loading and error states.

/** @import { ApiError } from "../api.js" */
/** @import { Child } from "../dom.js" */
/** @import { Context } from "../types.js" */

import { h, patch } from "../dom.js";
import { capitalised } from "../format.js";
import { poll } from "../poll.js";
import { icon } from "./icon.js";
import { notice, withCommands } from "./text.js";

/** @type {Record<number, string>} */
const TITLES = {
  0: "No connection",
  400: "That was not understood",
  403: "Not allowed",
  404: "Not found",
  503: "Not available for now",
};

export function loading() {
  const bars = [h("i"), h("i"), h("i")];
  return h("div", { class: "loading card", role: "progressbar", "aria-label": "Loading" }, bars);
}

/** @param {ApiError} error @param {() => void} again */
export function failure({ status, message }, again) {
  const mayPass = status === 0 || status >= 500;
  return h(
    "div",
    { class: "failure empty card", role: "alert" },
    icon("alert"),
    h("strong", {}, TITLES[status] ?? "Something went wrong"),
    h("p", {}, withCommands(message)),
    mayPass && h("button", { onclick: again }, "Try again"),
  );
}

/**
 * Once it has shown an answer, a failure leaves that in place, under a warning.
 * @template T
 * @param {Context} context
 * @param {() => Promise<T>} load
 * @param {(answer: T) => Child} render
 * @param {number} [seconds] Between loads.
 */
export function live({ signal }, load, render, seconds) {
  const region = h("div", { class: "stack" }, loading());
  /** @type {T | undefined} */
  let last;
  const again = poll({
    load,
    show(answer) {
      last = answer;
      patch(region, render(answer));
    },
    fail(error) {
      if (last === undefined) return patch(region, failure(error, again));
      const why = withCommands(capitalised(error.message));
      const warning = notice("warning", h("strong", {}, "This is out of date. "), why);
      patch(region, h("div", { class: "stale", role: "alert" }, warning), render(last));
    },
    seconds,
    signal,
  });
  return region;
}
