// The runs that the page lists, as data.rs wrote them.

import { loadFile } from "./files.js";

/**
 * A number that stands for text is a place in `Data.strings`.
 * @typedef {object} Run
 * @property {string} id
 * @property {number} turn Its index in the order of the timelines.
 * @property {string} status
 * @property {boolean} [undercounted] Steps are missing, so its count of tool calls may be too low.
 * @property {string} outcome
 * @property {number[]} files The transcript, then the diff if there is one.
 * @property {number[]} factors
 * @property {string} verdicts A letter per behaviour, which `VERDICTS` spells out.
 * @property {[behaviour: number, reason: number][]} reasons
 * @property {(string | null)[]} canaries
 * @property {(number | null)[]} metrics
 * @property {(number | null)[]} features A count for each of `Head.features`.
 * @property {[key: number, file: number, line: number, excerpt: number][]} evidence
 * @property {number[]} notes
 * @property {number[]} denied
 * @property {number[]} warnings
 *
 * @typedef {object} Head
 * @property {number} total The runs in the report, which may be more than the page holds.
 * @property {boolean} hasExcerpts
 * @property {string[]} by
 * @property {string | null} compared The factor whose values are set against the baseline.
 * @property {string | null} baseline
 * @property {string[]} factors
 * @property {{group: Record<string, string>, runs: number}[]} groups
 * @property {{name: string, description: string, judge: string | null}[]} behaviours
 * @property {{name: string, title: string, unit: string, headline: boolean}[]} metrics
 * @property {{name: string, title: string}[]} outcomes
 * @property {string[]} features Those that `differences` names.
 * @property {string[]} canaries
 * @property {string[]} states
 * @property {string[]} warnings Their codes.
 *
 * @typedef {{head: Head, runs: Run[], strings: string[], excerpts: string[]}} Data
 *
 * @typedef {[name: string, value: string][]} Pairs
 */

export const { head, runs, strings, excerpts } = await loadData();

/** Lists that were cut for size are replaced by the whole ones, if those are beside the page. */
async function loadData() {
  /** @type {Data} */
  const embedded = JSON.parse(document.querySelector("#data")?.textContent ?? "");
  const note = document.querySelector("#lists-cut");
  const whole = note && /** @type {Data | undefined} */ (await loadFile("lists"));
  if (!whole || JSON.stringify(whole.head) !== JSON.stringify(embedded.head)) return embedded;
  note.remove();
  return whole;
}

/** @param {Pairs} wanted */
export function runsWith(wanted) {
  return runs.filter((run) => wanted.every(([name, value]) => factor(run, name) === value));
}

/**
 * @param {Run} run
 * @param {string} name
 */
export function factor(run, name) {
  return strings[run.factors[head.factors.indexOf(name)]];
}

/**
 * @param {Run} run
 * @param {string | undefined} key
 */
export function evidenceOf(run, key) {
  return run.evidence.filter((one) => strings[one[0]] === key);
}

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => string} keyOf
 */
export function grouped(items, keyOf) {
  /** @type {Map<string, T[]>} */
  const piles = new Map();
  for (const item of items) {
    const key = keyOf(item);
    const pile = piles.get(key) ?? [];
    pile.push(item);
    piles.set(key, pile);
  }
  return piles;
}
