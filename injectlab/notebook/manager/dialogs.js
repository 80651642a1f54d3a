// The panel's dialogs. Each turns the kernel's state into a title, content and buttons.

import { badge, button, checkbox, choice, detected, feedback } from "./controls.js";
import { primary, spacer, text, textbox } from "./controls.js";
import { h } from "./dom.js";
import { createGrid, fitting } from "./grid.js";

const BOX_PADDING = 48;

const DIALOGS = {
  edit({ dialog, selected: table }, { request, close, grid }) {
    const naming = (row, address) =>
      textbox(`Name of ${row.name}`, row.name, (to) => request("rename", { ...address, to }));
    const mapping = (row, options, address) =>
      row.is_new
        ? text(row.maps_to)
        : choice(`Map ${row.name} to`, options, row.maps_to, (to) =>
            request("remap", { ...address, to }),
          );
    const at = (row) => ({ table: table.id, column: row.id });
    // One width for both, from the source's names, so that a rename moves nothing.
    const width = fitting(["a fairly long name", ...table.source_columns], BOX_PADDING);
    return {
      title: "Edit mappings",
      content: [
        h(
          "div.mapping",
          {},
          h("label", {}, "Table", naming(table, { table: table.id })),
          h("label", {}, "Source table", mapping(table, dialog.tables, { table: table.id })),
          badge(table.status, table.change),
          detected(table),
        ),
        grid({
          columns: [
            ["Column", width, (row) => naming(row, at(row))],
            ["Maps to", width, (row) => mapping(row, table.source_columns, at(row))],
            ["Status", "104px", (row) => badge(row.status, row.change)],
            ["Detected change", "minmax(140px, 1fr)", detected],
          ],
          rows: table.columns,
          empty: "This table has no columns.",
        }),
      ],
      buttons: [primary("Done", close)],
    };
  },

  preview({ dialog: { sql, result } }, { request, close }) {
    const run = ({ target }) =>
      request("query", { sql: target.closest("dialog").querySelector("textarea").value });
    const query = h("textarea", {
      ariaLabel: "Query",
      rows: 3,
      spellcheck: false,
      // The text is the user's from here on, so later answers leave it alone.
      drawn: (box) => (box.dataset.filled ??= box.value = sql),
      onkeydown(event) {
        if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey || event.shiftKey)) return;
        event.preventDefault();
        run(event);
      },
    });
    const cell = (value) => (value === null ? h("td.null", {}, "null") : h("td", {}, value));
    const table = ({ names, rows }) =>
      h(
        "table",
        { ariaLabel: "first rows" },
        h("thead", {}, h("tr", {}, ...names.map((name) => h("th", {}, name)))),
        h("tbody", {}, ...rows.map((row) => h("tr", {}, row.map(cell)))),
      );
    const hint = result?.rows.length === 0 && h("p.hint", {}, "The query gives no rows.");
    return {
      title: "Preview: up to 100 rows",
      content: [
        h("div.bar", {}, query, primary("Run", run)),
        h("div.result", {}, result && table(result), hint),
      ],
      buttons: [button("Close", close)],
    };
  },

  selections({ dialog, subject, progress }, { request, close, grid }) {
    const rows = dialog.rows.map((row, id) => ({ ...row, id }));
    const label = ({ table, column, action }) =>
      `Apply ${table === null ? action : column === null ? table : `${table}.${column}`}`;
    const box = (row) =>
      checkbox(label(row), row.ticked, (ticked) => request("tick", { ...row.address, ticked }), {
        disabled: row.locked,
      });
    const names = (heading, field) => {
      const texts = rows.map((row) => row[field]);
      return texts.some(Boolean) && [heading, fitting(texts, 16), (row) => text(row[field])];
    };
    const commit = () => request("commit", { review_number: subject.review_number });
    return {
      title: "Review your selections",
      content: [
        h("p.basis", {}, subject.basis),
        grid({
          columns: [
            ["Apply", "52px", box],
            names("Table", "table"),
            names("Column", "column"),
            ["Change", "minmax(240px, 1fr)", (row) => text(row.action)],
          ],
          rows,
          empty: "Nothing is selected, so a commit changes no table.",
        }),
        h("p.warning", {}, dialog.notes.join("\n")),
        h("p.message.error", { role: "alert" }, dialog.refusal),
      ],
      buttons: [
        button("Back", close),
        primary("Commit", commit, Boolean(dialog.refusal || progress)),
      ],
    };
  },

  discard: ({ dialog }, { request, close }) => ({
    title: "Discard your choices?",
    content: [h("p", {}, "You have made choices that are not committed.")],
    buttons: [
      button("Keep them", close),
      primary("Discard", () => request("switch", { name: dialog.name, discard: true })),
    ],
  }),
};

/** Make a function that draws the dialog that a state has open, if any. */
export function createDialog({ request, close }, redraw) {
  const grids = {
    edit: createGrid("column mappings", redraw),
    selections: createGrid("selections", redraw),
  };
  return (state) => {
    const kind = state.dialog?.kind;
    const parts = kind && DIALOGS[kind](state, { request, close, grid: grids[kind] });
    const drawn = (dialog) => {
      if (!kind) dialog.close();
      else if (dialog.isConnected && !dialog.open) dialog.showModal();
    };
    // One element for all dialogs: closing it, unlike removing it, gives the focus back.
    return h(
      "dialog",
      { ariaLabel: parts?.title, oncancel: close, drawn },
      parts &&
        h(
          `div.sheet.${kind}`,
          { key: kind },
          h("h2", {}, parts.title),
          parts.content,
          feedback(state),
          h("footer.bar", {}, spacer(), parts.buttons),
        ),
    );
  };
}
