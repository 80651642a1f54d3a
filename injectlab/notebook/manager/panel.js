// Draws the Metadata Manager. All state is the kernel's; every choice is sent there as a request.

const ROW_HEIGHT = 38;
const DRAWN_ROWS = 30;

const STATUSES = {
  fixed: ["✓", "Fixed"],
  review: ["!", "Review"],
  unmapped: ["✕", "Unmapped"],
};

const FILTERS = {
  All: () => true,
  Included: (row) => row.included,
  Excluded: (row) => !row.included,
  Changed: (row) => row.change || row.is_changed || row.worst,
  Fixed: (row) => row.worst === "fixed",
  "To decide": (row) => row.worst === "review" || row.worst === "unmapped",
};

/** Make an element. Strings among the children become text, never markup. */
function h(tag, properties, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = Object.assign(document.createElement(name), properties);
  element.classList.add(...classes.map((name) => `ilm-${name}`));
  element.append(...present(children));
  return element;
}

const present = (children) => children.filter((child) => child || child === 0);
const fill = (element, ...children) => element.replaceChildren(...present(children));
const text = (value) => h("span.text", { title: value ?? "" }, value);
const button = (label, onclick, ariaLabel = null) => h("button", { onclick, ariaLabel }, label);
const primary = (label, onclick) => h("button.primary", { onclick }, label);

function checkbox(ariaLabel, checked, change) {
  const onchange = (event) => change(event.target.checked);
  return h("input", { type: "checkbox", ariaLabel, checked, onchange });
}

/** While it holds text that was not sent yet, it is marked, so that it is not drawn over. */
function textbox(ariaLabel, value, change) {
  const box = h("input", { type: "text", ariaLabel, value });
  box.oninput = () => box.toggleAttribute("data-typing", box.value !== value);
  box.onkeydown = (event) => event.key === "Enter" && box.onblur();
  box.onblur = () => {
    if (!box.hasAttribute("data-typing")) return;
    box.removeAttribute("data-typing");
    change(box.value);
  };
  return box;
}

function choice(ariaLabel, options, value, change) {
  const select = h("select", { ariaLabel, onchange: () => change(select.value) });
  if (!options.includes(value)) select.append(h("option", { disabled: true, selected: true }, "–"));
  for (const option of options) select.append(new Option(option, option, false, option === value));
  return select;
}

function badge(status, change) {
  if (!status) return change === "added" ? h("span.new", {}, "New") : "";
  const [sign, label] = STATUSES[status];
  return h(`span.status.${status}`, {}, h("span.sign", { ariaHidden: true }, sign), label);
}

function detected(row) {
  const title = [row.change, row.evidence].filter(Boolean).join(": ");
  return h("span.evidence", { title }, title);
}

/** A table that draws only the rows in sight. `columns` are [heading, width, draw(row)]. */
function grid(label, columns, { empty, decorate } = {}) {
  const line = (role, cells) =>
    h(
      "div.row",
      { role: "row" },
      ...cells.map((cell) => h("div.cell", { role }, ...[cell].flat())),
    );
  const head = line(
    "columnheader",
    columns.map(([heading]) => heading),
  );
  const body = h("div.body", { role: "rowgroup" });
  const element = h("div.grid", { role: "table", ariaLabel: label }, head, body);
  element.style.setProperty("--ilm-columns", columns.map(([, width]) => width).join(" "));
  let rows = [];
  let first = 0;

  const firstInSight = () => Math.max(0, Math.floor(element.scrollTop / ROW_HEIGHT / 8 - 1) * 8);
  function draw() {
    if (body.querySelector("[data-typing]")) return;
    const focused = body.contains(document.activeElement) && document.activeElement.ariaLabel;
    body.style.height = `${rows.length * ROW_HEIGHT}px`;
    first = firstInSight();
    body.style.paddingTop = `${first * ROW_HEIGHT}px`;
    const lines = rows.slice(first, first + DRAWN_ROWS).map((row) => {
      const drawn = line(
        "cell",
        columns.map(([, , cell]) => cell(row)),
      );
      decorate?.(drawn, row);
      return drawn;
    });
    fill(body, ...lines, rows.length === 0 && h("p.hint", {}, empty));
    const labelled = [...body.querySelectorAll("[aria-label]")];
    labelled.find((control) => control.ariaLabel === focused)?.focus({ preventScroll: true });
  }
  element.onscroll = () => firstInSight() !== first && draw();
  return {
    element,
    show(next) {
      rows = next;
      element.ariaRowCount = rows.length + 1;
      draw();
    },
  };
}

/** A grid with a search box, a filter, and check boxes that call `include(names, included)`. */
function pane(noun, columns, include, decorate) {
  let rows = [];
  let shown = [];
  const search = h("input", { type: "search", oninput: draw });
  search.placeholder = search.ariaLabel = `Search ${noun}`;
  const filter = choice(`Filter ${noun}`, Object.keys(FILTERS), "All", draw);
  const tally = h("span.tally", {});
  const all = checkbox(`Include all ${noun} shown`, false, (on) =>
    include(
      shown.map((row) => row.name),
      on,
    ),
  );
  const box = (row) =>
    checkbox(`Include ${row.name}`, row.included, (on) => include([row.name], on));
  const list = grid(noun, [[h("label", {}, all, "Included"), "96px", box], ...columns], {
    empty: `No ${noun} to show.`,
    decorate,
  });

  function draw() {
    const wanted = search.value.toLowerCase();
    const isFound = (row) => `${row.name}\n${row.maps_to ?? ""}`.toLowerCase().includes(wanted);
    shown = rows.filter(FILTERS[filter.value]).filter(isFound);
    const included = shown.filter((row) => row.included).length;
    all.checked = included > 0 && included === shown.length;
    all.indeterminate = included > 0 && !all.checked;
    tally.textContent = `${shown.length.toLocaleString()} of ${rows.length.toLocaleString()}`;
    list.show(shown);
  }
  return {
    elements: [h("div.bar", {}, search, filter, tally), list.element],
    show(next) {
      rows = next;
      draw();
    },
  };
}

/** The buttons that settle a yellow or a red item. */
function verdicts(request, row, address) {
  const act = (label, action, more) =>
    button(label, () => request(action, { ...address, ...more }), `${label} ${row.name}`);
  if (row.status === "review") {
    return h("span.actions", {}, act("Accept", "accept"), act("Reject", "reject"));
  }
  return row.status === "unmapped" ? h("span.actions", {}, act("Drop", "drop")) : "";
}

/** Each dialog gives its title, its content, its buttons, and `update` for each new state. */
const DIALOGS = {
  edit(request, model) {
    const table = () => model.get("selected").name;
    let targets = [];
    const mapping = (row, options, address) =>
      row.is_new
        ? text(row.maps_to)
        : choice(`Map ${row.name} to`, options, row.maps_to, (to) =>
            request("remap", { ...address, to }),
          );
    const naming = (row, address) =>
      textbox(`Name of ${row.name}`, row.name, (to) => request("rename", { ...address, to }));
    const at = (row) => ({ table: table(), column: row.name });
    const top = h("div.mapping", {});
    const fields = grid("field mappings", [
      ["Field", "1fr", (row) => naming(row, at(row))],
      ["Source field", "1fr", (row) => mapping(row, targets, at(row))],
      ["Status", "108px", (row) => badge(row.status, row.change)],
      ["Detected change", "2fr", (row) => detected(row)],
    ]);
    return {
      title: "Edit mappings",
      content: [top, fields.element],
      buttons: [primary("Done", () => request("close"))],
      update(state) {
        const row = model.get("selected");
        targets = state.columns;
        fill(
          top,
          h("label", {}, "Table", naming(row, { table: row.name })),
          h("label", {}, "Source table", mapping(row, state.tables, { table: row.name })),
          badge(row.status, row.change),
          detected(row),
        );
        fields.show(row.columns);
      },
    };
  },

  preview(request, model) {
    const run = () => request("preview", { sql: query.value });
    const query = h("textarea", { ariaLabel: "Query", rows: 3, spellcheck: false });
    query.value = model.get("dialog").sql;
    query.onkeydown = (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && run();
    const result = h("div.result", {});
    const line = (tag, cells) =>
      h("tr", {}, ...cells.map((cell) => h(cell === null ? "td.null" : tag, {}, cell ?? "null")));
    return {
      title: "Preview: up to 100 rows",
      content: [h("div.bar", {}, query, primary("Run", run)), result],
      buttons: [button("Close", () => request("close"))],
      update({ names, rows }) {
        const head = h("thead", {}, line("th", names));
        const body = h("tbody", {}, ...rows.map((cells) => line("td", cells)));
        fill(result, h("table", { ariaLabel: "first rows" }, head, body));
      },
    };
  },

  selections(request) {
    const box = ({ table, column, ticked }) =>
      checkbox(`Apply ${column === null ? table : `${table}.${column}`}`, ticked, (ticked) =>
        request("tick", { table, column, ticked }),
      );
    const list = grid(
      "selections",
      [
        ["Apply", "56px", box],
        ["Table", "1fr", (row) => text(row.table)],
        ["Column", "1fr", (row) => text(row.column)],
        ["Change", "2fr", (row) => text(row.action)],
      ],
      { empty: "Nothing is selected. A commit only notes the source's present state." },
    );
    const warning = h("p.warning", {});
    return {
      title: "Review your selections",
      content: [list.element, warning],
      buttons: [button("Back", () => request("close")), primary("Commit", () => request("commit"))],
      update(state) {
        list.show(state.rows);
        fill(warning, state.warning);
      },
    };
  },

  discard: (request, model) => ({
    title: "Discard your choices?",
    content: [h("p", {}, "You have made choices that are not committed.")],
    buttons: [
      button("Keep them", () => request("close")),
      primary("Discard", () => request("synchronize", { name: model.get("dialog").name })),
    ],
    update() {},
  }),
};

function render({ model, el }) {
  const request = (action, options = {}) => model.send({ action, ...options });
  const selected = () => model.get("selected");
  const watch = (names, draw) => {
    for (const name of names) model.on(`change:${name}`, draw);
    draw();
  };

  const tableName = (row) => h("button.text", { title: row.name, ariaLabel: row.name }, row.name);
  const tables = pane(
    "tables",
    [
      ["Table", "1fr", tableName],
      ["Status", "108px", (row) => badge(row.worst, row.change)],
    ],
    (names, included) => request("include", { names, included }),
    (line, row) => {
      line.ariaCurrent = row.name === selected()?.name;
      line.onclick = () => request("select", { table: row.name });
    },
  );
  const columnVerdicts = (row) =>
    verdicts(request, row, { table: selected().name, column: row.name });
  const columns = pane(
    "columns",
    [
      ["Column", "minmax(100px, 1fr)", (row) => h("div.stack", {}, text(row.name), text(row.type))],
      ["Maps to", "minmax(100px, 1fr)", (row) => text(row.maps_to)],
      ["Status", "108px", (row) => badge(row.status, row.change)],
      ["Detected change", "minmax(260px, 3fr)", (row) => [detected(row), columnVerdicts(row)]],
    ],
    (names, included) => request("include", { table: selected().name, names, included }),
  );

  const header = h("header.bar", {});
  const progress = h("div.progress", {});
  const heading = h("div.bar.heading", {});
  const summary = h("span.text", {});
  const message = h("p.message", { role: "status" });
  const dialogMessage = h("p.message.error", { role: "alert" });
  const dialog = h("dialog", {});
  dialog.oncancel = () => request("close");
  const root = h(
    "section.manager",
    { ariaLabel: "Metadata Manager" },
    header,
    progress,
    h(
      "div.panes",
      {},
      h("div.pane", {}, h("div.bar.heading", {}, h("strong", {}, "Tables")), ...tables.elements),
      h("div.pane", {}, heading, ...columns.elements),
    ),
    message,
    h(
      "footer.bar",
      {},
      summary,
      button("Cancel", () => request("cancel")),
      primary("OK", () => request("selections")),
    ),
    dialog,
  );
  // Keeps JupyterLab from taking keys typed here for notebook commands.
  root.dataset.lmSuppressShortcuts = "true";
  el.append(root);

  watch(["subject", "dialog"], () => {
    const { name, names, is_source } = model.get("subject");
    fill(
      header,
      h("strong", {}, "Metadata Manager"),
      choice("Source or package", names, name, (name) => request("switch", { name })),
      h("span.text", {}),
      is_source && button("Import Metadata", () => request("import_metadata")),
      button("Synchronize Metadata", () => request("switch", { name })),
    );
  });
  watch(["tables", "selected", "message"], () => tables.show(model.get("tables")));
  watch(["selected", "message"], () => {
    const row = selected();
    columns.show(row?.columns ?? []);
    if (!row) return fill(heading, h("strong", {}, "Columns"));
    fill(
      heading,
      h(
        "strong.text",
        {},
        row.name,
        row.maps_to && row.maps_to !== row.name && ` ← ${row.maps_to}`,
      ),
      badge(row.status, row.change),
      detected(row),
      verdicts(request, row, { table: row.name }),
      button("Edit", () => request("edit")),
      row.maps_to && button("Preview", () => request("preview")),
    );
  });
  watch(["summary"], () => fill(summary, model.get("summary")));
  watch(["progress"], () => {
    const work = model.get("progress");
    const extent = work?.total ? { max: work.total, value: work.done } : {};
    root.ariaBusy = Boolean(work);
    fill(progress, work && h("progress", { ariaLabel: work.label, ...extent }), work?.label);
  });
  watch(["message", "dialog"], () => {
    const { text, is_error } = model.get("message");
    const inDialog = Boolean(model.get("dialog"));
    message.classList.toggle("ilm-error", Boolean(is_error));
    fill(message, !inDialog && text);
    fill(dialogMessage, inDialog && is_error && text);
  });

  let open = null;
  watch(["dialog", "selected", "message"], () => {
    const state = model.get("dialog");
    if (state?.kind !== open?.kind) {
      open = state && { kind: state.kind, ...DIALOGS[state.kind](request, model) };
      if (!open) return dialog.close();
      dialog.ariaLabel = open.title;
      const buttons = h("footer.bar", {}, h("span.text", {}), ...open.buttons);
      fill(dialog, h("h2", {}, open.title), ...open.content, dialogMessage, buttons);
    }
    if (open && dialog.isConnected && !dialog.open) dialog.showModal();
    open?.update(state);
  });
}

export default { render };
