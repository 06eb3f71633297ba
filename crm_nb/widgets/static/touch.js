// Pictures that work the form's controls. Python marks their elements:
//   data-set="name" data-to="value"    a click, Enter or Space gives a control that value
//   data-drag="name" data-span="88"    dragging down that many pixels adds 1 to a probability
import { clamp } from "./controls.js";

const DRAG_THRESHOLD = 3; // pixels; less is a click
const KEY_STEP = 0.01;
const PAGE_STEPS = 10;

function addressOf(element, name) {
  return (element.closest("[data-scope]")?.dataset.scope ?? "") + name;
}

function probabilityText(number) {
  return String(Number(clamp(number, 0, 1).toFixed(2)));
}

function present(grip, get) {
  const typed = Number.parseFloat(get(addressOf(grip, grip.dataset.drag)));
  return typed >= 0 && typed <= 1 ? typed : Number(grip.getAttribute("aria-valuenow"));
}

/** The address of a grip's control, and its value after some presses of an arrow key. */
export function steppedGrip(grip, get, steps) {
  const value = probabilityText(present(grip, get) + steps * KEY_STEP);
  return [addressOf(grip, grip.dataset.drag), value];
}

/** `get` and `set` read and change a control by its address. */
export function listenToPictures(root, get, set) {
  let dragged = false;

  function choose(element) {
    set(addressOf(element, element.dataset.set), element.dataset.to);
  }

  root.addEventListener("pointerdown", (down) => {
    dragged = false;
    const grip = down.target.closest("[data-drag]");
    if (!grip || down.button !== 0) return;
    const address = addressOf(grip, grip.dataset.drag);
    const start = present(grip, get);
    const span = Number(grip.dataset.span);
    const drag = new AbortController();
    const options = { signal: drag.signal };
    const move = (event) => {
      const distance = event.clientY - down.clientY;
      dragged ||= Math.abs(distance) >= DRAG_THRESHOLD;
      if (dragged) set(address, probabilityText(start + distance / span));
    };
    grip.setPointerCapture(down.pointerId);
    window.addEventListener("pointermove", move, options);
    window.addEventListener("pointerup", () => drag.abort(), options);
    window.addEventListener("pointercancel", () => drag.abort(), options);
  });

  root.addEventListener("click", (event) => {
    const element = event.target.closest("[data-set]");
    if (element && !dragged) choose(element);
  });

  root.addEventListener("keydown", (event) => {
    const { target, key } = event;
    const steps = {
      ArrowUp: 1,
      ArrowRight: 1,
      ArrowDown: -1,
      ArrowLeft: -1,
      PageUp: PAGE_STEPS,
      PageDown: -PAGE_STEPS,
      Home: -1 / KEY_STEP,
      End: 1 / KEY_STEP,
    }[key];
    if (target.dataset.drag && steps) {
      set(...steppedGrip(target, get, steps));
    } else if (target.dataset.set && (key === "Enter" || key === " ")) {
      choose(target);
    } else {
      return;
    }
    event.preventDefault();
  });
}
