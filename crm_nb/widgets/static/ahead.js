// Views that the kernel drew ahead, for the next few arrow keys on the focused control.
import { clamp, stepped, tidy } from "./controls.js";
import { steppedGrip } from "./touch.js";

const STEPS = [1, -1, 0, 2, -2, 3, -3, 4, -4]; // the likeliest first, as the kernel may stop early

/** The control that `element` works, and the values that arrow keys would give it. */
export function nextValues(element, get) {
  const name = element.closest("[data-name]")?.dataset.name;
  let steps = [];
  if (element.dataset.drag) {
    steps = STEPS.map((count) => steppedGrip(element, get, count));
  } else if (element.type === "range") {
    const { low, high } = element.dataset;
    const after = (count) => Number((element.valueAsNumber + count * element.step).toFixed(12));
    steps = STEPS.map((count) => [name, tidy(clamp(after(count), low, high))]);
  } else if (element.dataset.step) {
    steps = STEPS.map((count) => [name, stepped(element, count)]);
  }
  const values = [...new Set(steps.map(([, value]) => value))].filter(Boolean);
  return values.length ? { name: steps[0][0], values } : undefined;
}

/** They hold only while nothing else changes. The kernel's own answer always replaces one. */
export class Prepared {
  keep({ name, views }) {
    this.name = name;
    this.views = new Map(views);
  }

  forget() {
    this.name = undefined;
  }

  /** Take up the view for an edit, until message `number` is answered. */
  use(name, value, number) {
    if (name !== this.name) this.forget();
    else if (this.views.has(value)) this.inUse = { ...this.views.get(value), number };
  }

  answered(number) {
    if (this.inUse?.number <= number) this.inUse = undefined;
  }
}
