// Draws the Metadata Manager. All choices are the kernel's to keep; each is sent as a request.

import { connect } from "./connection.js";
import { badge, button, choice, detected, detection, feedback } from "./controls.js";
import { primary, spacer, text, verdicts } from "./controls.js";
import { createDialog } from "./dialogs.js";
import { h, update } from "./dom.js";
import { createPane, fitting, widthOf } from "./grid.js";

const STATUS_WIDTH = 104;
const SIGN_WIDTH = 60;
const KERNEL_GONE =
  "The kernel was restarted or stopped, so this panel no longer works. Choices that were not " +
  "committed are gone. Run the cell again to open a new one.";

function header({ subject }, request) {
  return h(
    "header.bar",
    {},
    h("strong", {}, "Metadata Manager"),
    choice("Source or package", subject.names, subject.name, (name) => request("switch", { name })),
    spacer(),
    subject.is_source && button("Import Metadata", () => request("import_metadata")),
    button("Synchronize Metadata", () => request("synchronize")),
  );
}

function tablesPane({ tables, selected, subject }, request, pane) {
  const isLeaving = (row) => !subject.is_source && !row.is_new && !row.included;
  const status = (row) =>
    isLeaving(row)
      ? h("span.leaving", {}, "Detach")
      : badge(row.worst, row.change, { signOnly: true });
  const name = (row) => h("button.text", { title: row.name, ariaLabel: row.name }, row.name);
  const hasStatus = tables.some(status);
  // Beside the names there are the boxes, the padding and a scroll bar.
  const width = widthOf(tables.map((row) => row.name)) + 52 + (hasStatus ? SIGN_WIDTH : 0);
  return h(
    "div.pane",
    { style: `--ilm-width: ${width}px` },
    h("div.bar.heading", {}, h("strong", {}, "Tables")),
    pane({
      columns: [
        ["Table", "minmax(0, 1fr)", name],
        hasStatus && ["Status", `${SIGN_WIDTH}px`, status],
      ],
      rows: tables,
      include: (ids, included) => request("include", { ids, included }),
      rowProperties: (row) => ({
        ariaCurrent: row.id === selected?.id,
        onclick: () => request("select", { table: row.id }),
      }),
    }),
  );
}

function tableHeading(table, request) {
  if (!table) return h("div.bar.heading", {}, h("strong", {}, "Columns"));
  const source = table.maps_to && table.maps_to !== table.name ? ` ← ${table.maps_to}` : "";
  const decide = verdicts(request, table, { table: table.id });
  return h(
    "div",
    {},
    h(
      "div.bar.heading",
      {},
      h("strong.text", { title: table.name + source }, table.name + source),
      button("Edit", () => request("edit")),
      table.maps_to && button("Preview", () => request("preview", { table: table.id })),
    ),
    detection(table) && h("div.bar.heading", {}, badge(table.status), detected(table), decide),
  );
}

function columnsPane({ selected: table }, request, pane) {
  const rows = table?.columns ?? [];
  const source = (row) => (row.maps_to && row.maps_to !== row.name ? `← ${row.maps_to}` : "");
  const type = (row) => h("span.type", { title: row.type }, row.type);
  const name = (row) =>
    h(
      "div.stack",
      {},
      h("div.named", {}, text(row.name), type(row)),
      source(row) && text(source(row)),
    );
  const lines = rows.flatMap((row) => [`${row.name}  ${row.type.slice(0, 16)}`, source(row)]);
  const change = (row) => [
    detected(row),
    verdicts(request, row, { table: table.id, column: row.id }),
  ];
  const status = (row) => badge(row.status, row.change);
  const changeWidth = rows.some((row) => row.worst === "review") ? 230 : 130;
  return h(
    "div.pane",
    {},
    tableHeading(table, request),
    pane({
      key: table?.id,
      columns: [
        ["Column", fitting(lines, 8), name],
        rows.some(status) && ["Status", `${STATUS_WIDTH}px`, status],
        rows.some(detection) && ["Detected change", `minmax(${changeWidth}px, 1fr)`, change],
      ],
      rows,
      include: (ids, included) => request("include", { table: table.id, ids, included }),
    }),
  );
}

/** Keep JupyterLab from treating keys and clicks in the panel as it does those in a notebook. */
function keepInput(root) {
  Object.assign(root.dataset, { lmSuppressShortcuts: true, jpSuppressContextMenu: true });
  // It cancels Enter in any box inside a cell, by a listener on the box itself.
  root.addEventListener("beforeinput", (event) => event.stopPropagation(), { capture: true });
}

/** The second click of a double click must not press what the first one has put in its place. */
function ignoreSecondClicks(root) {
  let first = null;
  const check = (event) => {
    if (event.detail < 2) first = event.target;
    else if (event.target !== first || event.target.closest("button")) {
      event.preventDefault();
      event.stopPropagation();
    }
  };
  root.addEventListener("click", check, { capture: true });
}

function render({ model, el }) {
  const root = document.createElement("section");
  Object.assign(root, { className: "ilm-manager", ariaLabel: "Metadata Manager" });
  keepInput(root);
  ignoreSecondClicks(root);
  el.append(root);

  let due = null;
  function redraw(reset = false) {
    if (!due) queueMicrotask(draw);
    due = { reset: reset || due?.reset };
  }
  const connection = connect(model, el, redraw);
  const { state, request } = connection;
  const panes = { tables: createPane("tables", redraw), columns: createPane("columns", redraw) };
  const dialog = createDialog(connection, redraw);

  function draw() {
    const { reset } = due;
    due = null;
    const said = !state.dialog && !state.isDead && h("div", {}, feedback(state));
    const work = h(
      "div.work",
      { inert: state.isDead, ariaBusy: Boolean(state.progress) },
      header(state, request),
      h("p.basis", {}, state.subject.basis),
      h(
        "div.panes",
        {},
        tablesPane(state, request, panes.tables),
        columnsPane(state, request, panes.columns),
      ),
      said,
      h(
        "footer.bar",
        {},
        text(state.summary),
        button("Cancel", () => request("cancel")),
        primary("OK", () => request("selections")),
      ),
    );
    const gone = state.isDead && h("p.message.error", { role: "alert" }, KERNEL_GONE);
    update(root, [gone, state.subject.names.length ? work : said, dialog(state)], reset);
  }
  redraw();
  return connection.disconnect;
}

export default { render };
