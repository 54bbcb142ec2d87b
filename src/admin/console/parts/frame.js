// What surrounds every page: the name, the navigation, and the choice of side.

/** @import { Overview, Side } from "../types.js" */
/** @import { Icon } from "./icon.js" */

import { token } from "../api.js";
import { h } from "../dom.js";
import { capitalised, counted, number } from "../format.js";
import { currentRoute, href } from "../route.js";
import { toggleTheme } from "../theme.js";
import { icon } from "./icon.js";
import { badge } from "./text.js";

/** @type {[string, string, Icon][]} */
const PAGES = [
  ["", "Overview", "pulse"],
  ["messages", "Messages", "search"],
  ["dead", "Dead", "dead"],
  ["runs", "Reconciliation", "compare"],
  ["audit", "Audit log", "audit"],
];

/** @param {Overview} overview */
function navigation({ sides, alerts }) {
  const current = currentRoute().page;
  const count = { class: "count", title: counted(alerts.length, "open alert") };
  const links = PAGES.filter(([page]) => page !== "runs" || sides.includes("outbox")).map(
    ([page, label, picture]) =>
      h(
        "a",
        { href: href(page), "aria-current": page === current && "page" },
        icon(picture),
        label,
        page === "" && alerts.length > 0 && h("span", count, number(alerts.length)),
      ),
  );
  return h("nav", { "aria-label": "Pages" }, links);
}

/** @param {Side[]} sides @param {Side} current */
function sideChoice(sides, current) {
  const links = sides.map((side) =>
    h(
      "a",
      { href: href(currentRoute().page, { side }), "aria-current": side === current && "true" },
      capitalised(side),
    ),
  );
  return h("div", { class: "sides", role: "group", "aria-label": "Side" }, links);
}

/** @param {Icon} picture @param {string} label @param {() => void} onclick */
function tool(picture, label, onclick) {
  return h("button", { class: "quiet", "aria-label": label, title: label, onclick }, icon(picture));
}

/** @param {Overview} overview @param {Side} side @param {boolean} connected @param {() => void} signOut */
export function frame(overview, side, connected, signOut) {
  const skip = () => document.querySelector("h1")?.focus();
  return [
    h("button", { class: "skip", onclick: skip }, "Skip to content"),
    h(
      "div",
      { class: "brand" },
      h("img", { src: "icon.svg", alt: "" }),
      h("div", {}, h("strong", {}, overview.name), h("small", {}, `Redoubt ${overview.version}`)),
    ),
    overview.sides.length > 1 && sideChoice(overview.sides, side),
    navigation(overview),
    h(
      "div",
      { class: "tools" },
      h(
        "span",
        { class: "row" },
        connected ? badge("Live", "good") : badge("Offline", "bad"),
        !overview.may_change && badge("Read only", "plain"),
      ),
      tool("theme", "Switch between light and dark", toggleTheme),
      token.get() !== null && tool("leave", "Sign out", signOut),
    ),
  ];
}
