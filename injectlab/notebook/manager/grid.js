// Tables that draw only the rows in sight, with columns as wide as their content.

import { checkbox, choice } from "./controls.js";
import { h } from "./dom.js";

const ROW_HEIGHT = 38;
const DRAWN_ROWS = 30;
const SCROLL_STEP = 8;
const CELL_PADDING = 12;

const FILTERS = {
  All: () => true,
  Included: (row) => row.included,
  Excluded: (row) => !row.included,
  Changed: (row) => row.change || row.is_changed || row.worst,
  Fixed: (row) => row.worst === "fixed",
  "To decide": (row) => row.worst === "review" || row.worst === "unmapped",
};

const ruler = document.createElement("canvas").getContext("2d");

/** The width in pixels of a cell that shows the longest of `texts` in full. */
export function widthOf(texts) {
  const theme = getComputedStyle(document.body);
  const [size, family] = ["size1", "family"].map((v) =>
    theme.getPropertyValue(`--jp-ui-font-${v}`),
  );
  ruler.font = `${size || "13px"} ${family || "sans-serif"}`;
  const widest = texts.reduce((most, t) => Math.max(most, ruler.measureText(t ?? "").width), 0);
  return Math.ceil(widest) + CELL_PADDING;
}

/** A column width that grows to fit `texts` before any flexible column gets spare room. */
export const fitting = (texts, extra = 0) => `minmax(72px, ${widthOf(texts) + extra}px)`;

/**
 * Make a function that draws one grid, and remembers how far it is scrolled.
 * Its `columns` are [heading, width, draw(row)]; those that are false are left out. With
 * another `key` it starts at the top again.
 */
export function createGrid(label, redraw) {
  let first = 0;
  function follow({ scrollTop }) {
    const next = Math.max(0, Math.floor(scrollTop / ROW_HEIGHT / SCROLL_STEP - 1) * SCROLL_STEP);
    if (next === first) return;
    first = next;
    redraw();
  }

  return ({ key, columns, rows, empty, rowProperties }) => {
    const shown = columns.filter(Boolean);
    const line = (role, properties, cells) =>
      h(
        "div.row",
        { role: "row", ...properties },
        cells.map((cell, at) =>
          h("div.cell", { role, key: shown[at][0].name ?? shown[at][0] }, cell),
        ),
      );
    const lines = rows.slice(first, first + DRAWN_ROWS).map((row) => {
      const cells = shown.map(([, , draw]) => draw(row));
      return line("cell", { key: row.id, ...rowProperties?.(row) }, cells);
    });
    const headings = shown.map(([heading]) => heading);
    const top = Math.min(first, rows.length) * ROW_HEIGHT;
    const style = `height: ${rows.length * ROW_HEIGHT}px; padding-top: ${top}px`;
    return h(
      "div.grid",
      {
        key,
        role: "table",
        ariaLabel: label,
        ariaRowCount: rows.length + 1,
        style: `--ilm-columns: ${shown.map(([, width]) => width).join(" ")}`,
        onscroll: (event) => follow(event.target),
        drawn: follow,
      },
      line("columnheader", {}, headings),
      h("div.body", { role: "rowgroup", style }, lines),
      rows.length === 0 && h("p.hint", {}, empty),
    );
  };
}

/** As `createGrid`, with a search box, a filter, and boxes that call `include(ids, included)`. */
export function createPane(noun, redraw) {
  const grid = createGrid(noun, redraw);
  const view = { search: "", filter: "All" };
  const show = (change) => {
    Object.assign(view, change);
    redraw();
  };

  return ({ key, columns, rows, include, rowProperties }) => {
    const wanted = view.search.toLowerCase();
    const isFound = (row) => `${row.name}\n${row.maps_to ?? ""}`.toLowerCase().includes(wanted);
    const shown = rows.filter(FILTERS[view.filter]).filter(isFound);
    const ids = shown.map((row) => row.id);
    const included = shown.filter((row) => row.included).length;
    const isAll = included > 0 && included === shown.length;
    const all = checkbox(`Include all ${noun} shown`, isAll, (on) => include(ids, on), {
      title: `Include all ${noun} shown`,
      drawn: (box) => (box.indeterminate = included > 0 && !isAll),
    });
    const box = (row) =>
      checkbox(`Include ${row.name}`, row.included, (on) => include([row.id], on), {
        title: "Included",
      });
    const search = `Search ${noun}`;
    return [
      h(
        "div.bar",
        {},
        h("input", {
          type: "search",
          placeholder: search,
          ariaLabel: search,
          oninput: (event) => show({ search: event.target.value }),
        }),
        choice(`Filter ${noun}`, Object.keys(FILTERS), view.filter, (filter) => show({ filter })),
        shown.length < rows.length &&
          h(
            "span.tally",
            {},
            `${shown.length.toLocaleString()} of ${rows.length.toLocaleString()}`,
          ),
      ),
      grid({
        key,
        columns: [[all, "26px", box], ...columns],
        rows: shown,
        empty: `No ${noun} to show.`,
        rowProperties,
      }),
    ];
  };
}
