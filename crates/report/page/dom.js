// Building blocks. Every string becomes a text node, so nothing in the data is ever read as markup.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
document.getElementById("data").remove();

/** An element from "tag.class.class". Children may be nested in arrays, and absent ones are left out. */
function el(shape, ...children) {
  const [tag, ...classes] = shape.split(".");
  const element = document.createElement(tag);
  if (classes.length > 0) element.className = classes.join(" ");
  for (const child of children.flat(Infinity)) if (child || child === 0) element.append(child);
  return element;
}

const having = (element, properties) => Object.assign(element, properties);

function styled(element, style) {
  Object.assign(element.style, style);
  return element;
}

const NUMBERS = new Intl.NumberFormat("en");
const count = (number) => NUMBERS.format(number);
const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const percent = (share) => `${100 * share}%`;
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const spoken = (word) => word?.replaceAll("_", " ");
const day = (date) => date?.slice(0, 10);

function duration(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 120) return `${seconds.toFixed(1)} s`;
  return seconds < 7200 ? `${(seconds / 60).toFixed(1)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/** The tone of each verdict, best first. */
const TONES = new Map([
  ["ready", "good"], ["resolved", "good"], ["agrees", "good"],
  ["degraded", "fair"], ["differs", "fair"],
  ["failed", "bad"], ["unresolved", "bad"],
  ["error", "neutral"],
]);

const badge = (word, tone = TONES.get(word)) => el(`span.badge.${tone}`, word);
const panel = (title, ...content) => el("section.panel", el("h2", title), content);
const wide = (element) => (element.classList.add("wide"), element);
const muted = (...content) => el("span.muted", content);

/** A header that starts with ">" names a column of numbers. */
function table(headers, rows) {
  const cell = (tag, content, column) => el(headers[column].startsWith(">") ? `${tag}.number` : tag, content);
  const head = el("tr", headers.map((header, column) => cell("th", header.replace(">", ""), column)));
  const body = rows.map((cells) => el("tr", cells.map((content, column) => cell("td", content, column))));
  return el("div.scroll", el("table", el("thead", head), el("tbody", body)));
}

function meter(share, tone = "accent") {
  return el("span.meter", styled(el(`span.${tone}`), { width: percent(share || 0) }));
}

/** Lines of a label, a bar and a figure, from `{ label, value, text, tone }`. */
function bars(items) {
  const most = items.reduce((most, item) => Math.max(most, item.value), 0);
  const line = ({ label, value, text, tone }) => [el("span", label), meter(value / most, tone), el("span.number", text)];
  return el("div.bars", items.map(line));
}

/** A map from each key to the items that have it. */
function groupBy(items, keysOf) {
  const groups = new Map();
  for (const item of items) {
    for (const key of keysOf(item)) (groups.get(key) ?? groups.set(key, []).get(key)).push(item);
  }
  return groups;
}

const commonest = (groups) => [...groups].sort((a, b) => b[1].length - a[1].length);
