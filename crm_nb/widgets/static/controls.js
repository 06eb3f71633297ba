// Reads and writes each kind of control. A control is the element that has `data-name`.
import { arrange } from "./patch.js";

const all = (control, selector) => [...control.querySelectorAll(selector)];
const ticked = (control) => all(control, "input:checked").map((input) => input.value);

/** A number as text, without the noise that steps of 0.1 gather. */
export function tidy(number) {
  return String(Number(number.toPrecision(14)));
}

export function clamp(number, low, high) {
  return Math.min(Math.max(number, low), high);
}

const textBox = {
  read: (control) => control.querySelector("input, textarea").value,
  write(control, value) {
    const box = control.querySelector("input, textarea");
    if (box.value === value) return;
    // Someone who has just tabbed in expects their next key to replace the text.
    const replacing = box.selectionEnd - box.selectionStart === box.value.length;
    box.value = value;
    if (replacing && box === document.activeElement) box.select();
  },
};

const KINDS = {
  text: textBox,
  number: textBox,
  slider: {
    read(control, source) {
      if (source.type !== "range") return source.value;
      return tidy(clamp(source.valueAsNumber, source.dataset.low, source.dataset.high));
    },
    write(control, value) {
      textBox.write(control, value);
      const handle = control.querySelector("[type=range]");
      const [top, bottom = 1] = value.split("/");
      if (value.trim() && Number.isFinite(top / bottom)) handle.value = top / bottom;
    },
  },
  checkbox: {
    read: (control) => control.querySelector("input").checked,
    write(control, value) {
      control.querySelector("input").checked = value;
    },
  },
  fold: {
    read: (control) => control.querySelector("details").open,
    write(control, value) {
      control.querySelector("details").open = value;
    },
  },
  select: {
    read: (control) => control.querySelector("select").value,
    write(control, value) {
      const select = control.querySelector("select");
      if (select.selectedIndex < 0 || select.value !== (value ?? "")) select.value = value ?? "";
    },
  },
  radio: {
    read: (control) => ticked(control)[0] ?? null,
    write(control, value) {
      for (const input of all(control, "input")) input.checked = input.value === value;
    },
  },
  checklist: {
    read: ticked,
    write(control, value) {
      for (const input of all(control, "input")) input.checked = value.includes(input.value);
    },
  },
  order: {
    read: (control) => all(control, "[data-item]").map((row) => row.dataset.item),
    write(control, value) {
      const place = (row) => value.indexOf(row.dataset.item);
      const rows = all(control, "[data-item]").sort((a, b) => place(a) - place(b));
      arrange(control.querySelector(".crm-list"), rows);
    },
  },
  canvas: { write() {} },
};

/** What a control holds, just after `source` inside it was changed. */
export function readControl(control, source) {
  return KINDS[control.dataset.kind].read(control, source);
}

export function writeControl(control, value) {
  KINDS[control.dataset.kind].write(control, value);
}

/** The items of a list, with the one that holds `button` moved by some places. */
export function moved(control, button, places) {
  const items = KINDS.order.read(control);
  const from = items.indexOf(button.closest("[data-item]").dataset.item);
  items.splice(clamp(from + places, 0, items.length - 1), 0, ...items.splice(from, 1));
  return items;
}

/** A number box's text after some steps, or undefined if it does not hold a number. */
export function stepped(box, steps) {
  const { step, least, most } = box.dataset;
  const number = Number((Number(box.value) + steps * step).toFixed(12));
  if (!Number.isFinite(number)) return undefined;
  if (number < Number(least)) return tidy(Number(least));
  return tidy(number > Number(most) ? Number(most) : number);
}
