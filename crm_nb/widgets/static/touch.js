// Pictures that work the form's controls. Python marks their elements:
//   data-set="name" data-to="value"    a click, Enter or Space gives a control that value
//   data-drag="name" data-span="88"    dragging down that many pixels adds 1 to a probability
import { clamp } from "./controls.js";

const DRAG_THRESHOLD = 3; // pixels; less is a click
const KEY_STEP = 0.01;
const PAGE_STEP = 0.1;

function addressOf(element, name) {
  return (element.closest("[data-scope]")?.dataset.scope ?? "") + name;
}

function probabilityText(number) {
  return String(Number(clamp(number, 0, 1).toFixed(2)));
}

/** `get` and `set` read and change a control by its address. */
export function listenToPictures(root, get, set) {
  let dragged = false;

  function choose(element) {
    set(addressOf(element, element.dataset.set), element.dataset.to);
  }

  function present(grip) {
    const typed = Number.parseFloat(get(addressOf(grip, grip.dataset.drag)));
    return typed >= 0 && typed <= 1 ? typed : Number(grip.getAttribute("aria-valuenow"));
  }

  root.addEventListener("pointerdown", (down) => {
    dragged = false;
    const grip = down.target.closest("[data-drag]");
    if (!grip || down.button !== 0) return;
    const address = addressOf(grip, grip.dataset.drag);
    const start = present(grip);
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
    const change = {
      ArrowUp: KEY_STEP,
      ArrowRight: KEY_STEP,
      ArrowDown: -KEY_STEP,
      ArrowLeft: -KEY_STEP,
      PageUp: PAGE_STEP,
      PageDown: -PAGE_STEP,
      Home: -1,
      End: 1,
    }[key];
    if (target.dataset.drag && change) {
      set(addressOf(target, target.dataset.drag), probabilityText(present(target) + change));
    } else if (target.dataset.set && (key === "Enter" || key === " ")) {
      choose(target);
    } else {
      return;
    }
    event.preventDefault();
  });
}
