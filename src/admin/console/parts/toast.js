import { byId, patch } from "../dom.js";
import { notice } from "./text.js";

const SHOWN_MS = 6000;
let timer = 0;

/** @param {string} text @param {import("../types.js").Tone} tone */
export function toast(text, tone = "good") {
  clearTimeout(timer);
  patch(byId("toast"), notice(tone, text));
  timer = setTimeout(() => patch(byId("toast")), SHOWN_MS);
}
