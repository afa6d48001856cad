// Builds elements and small phrases. Text from the runs reaches the page only as text nodes.

/** @typedef {Node | string | false | undefined} Child */

/** Control and direction characters, which could disguise a command. */
const ACTIVE = /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu;

/**
 * @param {string} tag
 * @param {string} className
 * @param {Child[]} children
 */
export function el(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  for (const child of children) {
    if (child) element.append(typeof child === "string" ? child.replace(ACTIVE, "\ufffd") : child);
  }
  return element;
}

/**
 * @param {string} fragment
 * @param {string} text
 */
export function anchor(fragment, text) {
  return Object.assign(el("a", "", text), { href: fragment });
}

/**
 * @param {string} title
 * @param {Child[]} children
 */
export function section(title, ...children) {
  return el("section", "", el("h3", "", title), ...children);
}

/** @param {string} text */
export function notice(text) {
  return el("p", "notice", text);
}

/**
 * @param {number} n
 * @param {string} noun
 */
export function plural(n, noun) {
  return `${n} ${noun}${n === 1 ? "" : "s"}`;
}

/** @param {(string | false | undefined)[]} parts */
export function joined(parts, separator = "; ") {
  return parts.filter(Boolean).join(separator);
}
