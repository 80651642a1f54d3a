// The small parts that the panel and its dialogs are made of.

import { h, markUnsent } from "./dom.js";

const STATUSES = {
  fixed: ["✓", "Fixed"],
  review: ["!", "Review"],
  unmapped: ["✕", "Unmapped"],
};

export const text = (value) => h("span.text", { title: value ?? "" }, value);
export const spacer = () => h("span.spacer", {});

export const button = (label, onclick, ariaLabel = null) =>
  h("button", { key: label, onclick, ariaLabel }, label);

export const primary = (label, onclick, disabled = false) =>
  h("button.primary", { key: label, onclick, disabled }, label);

export function checkbox(ariaLabel, checked, change, more = {}) {
  const onchange = (event) => change(event.target.checked);
  return h("input", { type: "checkbox", ariaLabel, checked, onchange, ...more });
}

/** Enter or leaving the box sends its text. Escape takes back what was typed. */
export function textbox(ariaLabel, value, change) {
  return h("input", {
    type: "text",
    spellcheck: false,
    ariaLabel,
    value,
    oninput: ({ target }) => markUnsent(target, true),
    onblur: ({ target }) => markUnsent(target, false),
    onchange({ target }) {
      markUnsent(target, false);
      change(target.value);
    },
    onkeydown(event) {
      if (event.key !== "Escape" || event.target.value === value) return;
      event.preventDefault();
      event.target.value = value;
      markUnsent(event.target, false);
    },
  });
}

export function choice(ariaLabel, options, value, change) {
  return h(
    "select",
    { ariaLabel, value: value ?? "", onchange: (event) => change(event.target.value) },
    !options.includes(value) && h("option", { disabled: true, value: "" }, "–"),
    options.map((option) => h("option", { key: `=${option}`, value: option }, option)),
  );
}

export function badge(status, change, { signOnly = false } = {}) {
  if (!status) return change === "added" && h("span.new", {}, "New");
  const [sign, label] = STATUSES[status];
  const mark = h("span.sign", { ariaHidden: true }, sign);
  const named = { role: "img", ariaLabel: label, title: label };
  return h(`span.status.${status}`, named, mark, !signOnly && label);
}

export const detection = (row) =>
  [row.change !== "added" && row.change, row.evidence].filter(Boolean).join(": ");
export const detected = (row) => h("span.evidence", { title: detection(row) }, detection(row));

/** The buttons that resolve a yellow or a red item. */
export function verdicts(request, row, address) {
  const act = (label) =>
    button(label, () => request(label.toLowerCase(), address), `${label} ${row.name}`);
  const labels = { review: ["Accept", "Reject"], unmapped: ["Drop"] }[row.status];
  return labels && h("span.actions", {}, labels.map(act));
}

/** What the kernel is doing, and what it last said. */
export function feedback({ progress, message, isWaiting }) {
  const extent = progress?.total ? { max: progress.total, value: progress.done } : {};
  const bar = progress && h("progress", { key: Boolean(progress.total), ...extent });
  return [
    progress && h("p.progress", {}, bar, progress.label),
    h("p.message", { role: "status" }, message.text),
    h("p.message.error", { role: "alert" }, message.error),
    isWaiting && !progress && h("p.waiting", {}, "Waiting for the kernel…"),
  ];
}
