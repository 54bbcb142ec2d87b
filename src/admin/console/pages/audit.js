/** @import { AuditEntry, Context } from "../types.js" */

import { get } from "../api.js";
import { h } from "../dom.js";
import { live } from "../parts/live.js";
import { pager, table } from "../parts/table.js";
import { badge, code, count, empty, heading, time } from "../parts/text.js";

/** @param {AuditEntry} entry */
function change({ action, target, reason }) {
  return [
    h("div", { class: "row" }, h("span", { class: "name" }, action), target && code(target)),
    reason && h("p", { class: "faint" }, reason),
  ];
}

/** @param {AuditEntry[]} entries */
function list(entries) {
  if (entries.length === 0) {
    const help = "Every retry, discard, replay, pause and repair is recorded here.";
    return empty("audit", "Nothing has been changed", help);
  }
  /** @param {AuditEntry} entry */
  const changed = ({ changed }) =>
    changed === null ? badge("unfinished", "warning") : count(changed);
  return table(entries, ({ id }) => id, [
    ["What and why", change, "wide"],
    ["Who", ({ actor }) => actor],
    ["Side", ({ side }) => side],
    ["Changed", changed, "number"],
    ["When", ({ at }) => time(at)],
  ]);
}

/** @param {Context} context */
export function auditPage(context) {
  return [
    heading("Audit log", "Who changed what, when and why."),
    live(
      context,
      () => get("audit", { cursor: context.query.cursor }),
      (/** @type {{entries: AuditEntry[], next: string | null}} */ { entries, next }) => [
        h("div", { class: "card" }, list(entries)),
        pager(context, next),
      ],
      5,
    ),
  ];
}
