// The parts that views are made of.
import { h } from "./dom.js";
import { STATES } from "./words.js";

/** @param {string} title @param {Content} summary @param {Content[]} controls */
export function heading(title, summary, ...controls) {
  return h("div.heading", { key: "heading" },
    h("div", {}, h("h1", { tabindex: -1 }, title), h("p.muted", {}, summary)),
    h("div.controls", {}, controls));
}

/** @param {string} title @param {Content} aside @param {Content[]} content */
export function card(title, aside, ...content) {
  return h("section.card", { key: title, "aria-label": title },
    h("div.card-head", {}, h("h2", {}, title), aside), content);
}

/** @param {string} title @param {Content[]} help */
export function empty(title, ...help) {
  return h("div.empty", { key: "empty" }, h("strong", {}, title), h("p.muted", {}, help));
}

/** @param {string} state */
export function badge(state) {
  const [label, tone] = STATES[state] ?? [state, "plain"];
  return h(`span.badge.${tone}`, {}, label);
}

/** A second, quieter line. @param {Content} content */
export const note = (content) => content && h("small", {}, content);

/** One that needs attention. @param {Content} content */
export const warningNote = (content) => content && h("small.warn", {}, content);

/** @param {string} text */
export const bold = (text) => h("b", {}, text);

/** @param {string} text */
export const code = (text) => h("code", {}, text);

/** @param {string} label @param {Content} value @param {Content} [detail] */
export function figure(label, value, detail) {
  return h("div.figure", {}, h("dt", {}, label), h("dd", {}, h("b", {}, value), note(detail)));
}

/** Leaves out those that have no value. @param {[name: string, value: Content][]} entries */
export function facts(...entries) {
  return h("dl.facts", {}, entries.map(([name, value]) =>
    value && h("div", {}, h("dt", {}, name), h("dd", {}, value))));
}

/** @param {[label: string, mark: string][]} entries */
export function legend(...entries) {
  return h("div.legend", {},
    entries.map(([label, mark]) => h("span", {}, h(`i.${mark}`), label)));
}

/**
 * @template Row
 * @param {Row[]} rows
 * @param {(row: Row) => string} keyOf
 * @param {(Column<Row> | false)[]} maybeColumns
 */
export function table(rows, keyOf, maybeColumns) {
  const columns = maybeColumns.filter((column) => column !== false);
  const head = columns.map(({ name, kind }) =>
    h("th", { scope: "col", class: kind }, h("span", {}, name)));
  const body = rows.map((row) =>
    h("tr", { key: keyOf(row) }, columns.map(({ name, kind, cell }) =>
      h("td", { class: kind, "data-name": name }, cell(row)))));
  return h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body));
}

/** @param {string} label @param {Shape} control */
export function field(label, control) {
  return h("label.field", { key: label }, h("span", {}, label), control);
}

/** @param {Props} props @param {[value: string, label: string][]} options */
export function select(props, options) {
  return h("select", props,
    options.map(([value, label]) => h("option", { key: value, value }, label)));
}
