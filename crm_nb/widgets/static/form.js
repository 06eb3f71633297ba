// A view of a form: shows the kernel's HTML, and reports edits and presses.
import { nextValues } from "./ahead.js";
import { Channel } from "./channel.js";
import { moved, readControl, stepped, writeControl } from "./controls.js";
import { download, upload } from "./files.js";
import { patchChildren } from "./patch.js";
import { listenToPictures } from "./touch.js";

const DOUBLE_PRESS_MS = 500;
const PATIENCE_MS = 1500; // an answer that takes longer is explained
const WIDTH_STEP = 20; // pixels; a picture is not redrawn for less
const WAITING =
  "Waiting for Python. What you enter is kept. If the kernel was restarted, run this cell again.";

function create(tag, className) {
  return Object.assign(document.createElement(tag), { className });
}

class View {
  constructor(model, el) {
    this.model = model;
    this.root = create("form", "crm-form"); // a form keeps its radio buttons to itself
    this.root.autocomplete = "off";
    this.body = create("div", "crm-column");
    this.notice = create("div", "crm-notice");
    this.root.append(this.body, this.notice);
    el.style.minWidth = "0"; // so that it can shrink in a row of widgets
    el.append(this.root);
    this.channel = new Channel(
      model,
      (waiting) => this.showWaiting(waiting),
      () => this.wanted(),
    );
    this.widths = new Map();
    this.resizes = new ResizeObserver(() => this.measure());
    this.resizes.observe(this.root);
    for (const type of ["input", "change", "focusout", "click", "keydown", "submit"]) {
      this.root.addEventListener(type, (event) => this[type](event));
    }
    this.root.addEventListener("focusin", () => this.wanted() && this.channel.settleSoon());
    this.root.addEventListener("toggle", (event) => this.toggle(event), true);
    listenToPictures(
      this.root,
      (name) => this.channel.value(name),
      (name, value) => this.edit(name, value),
    );
  }

  update() {
    this.channel.receive();
    this.show();
  }

  show() {
    if (this.html !== this.channel.html) {
      this.html = this.channel.html;
      const focused = this.focusedControl();
      const template = Object.assign(document.createElement("template"), { innerHTML: this.html });
      patchChildren(this.body, template.content);
      this.writeValues();
      this.restoreFocus(focused);
      this.measure();
    } else {
      this.writeValues();
    }
  }

  writeValues() {
    for (const control of this.body.querySelectorAll("[data-name]")) {
      const { name } = control.dataset;
      const value = this.channel.value(name);
      if (value !== undefined) writeControl(control, value);
    }
  }

  focusedControl() {
    const element = document.activeElement;
    const control = this.body.contains(element) && element.closest("[data-name], [data-press]");
    if (!control) return null;
    const place = [control, ...control.querySelectorAll("*")].indexOf(element);
    const { name, press } = control.dataset;
    return { element, name, press, place, caret: [element.selectionStart, element.selectionEnd] };
  }

  /** A control that moved to another group is a new element. */
  restoreFocus(focused) {
    if (!focused || focused.element.isConnected) return;
    const control = [...this.body.querySelectorAll("[data-name], [data-press]")].find(
      ({ dataset }) => dataset.name === focused.name && dataset.press === focused.press,
    );
    const element = control && [control, ...control.querySelectorAll("*")][focused.place];
    element?.focus({ preventScroll: true });
    if (Number.isInteger(element?.selectionStart)) element.setSelectionRange(...focused.caret);
  }

  measure() {
    for (const canvas of this.body.querySelectorAll("[data-kind=canvas]")) {
      const { name } = canvas.dataset;
      const width = Math.floor(canvas.clientWidth / WIDTH_STEP) * WIDTH_STEP;
      // Two views of different widths must not answer each other for ever.
      const known = this.widths.get(name) === width && this.channel.value(name) !== null;
      if (width && !known) {
        this.widths.set(name, width);
        this.channel.edit(name, width);
      }
    }
  }

  say(message, role = "status") {
    this.notice.setAttribute("role", role);
    this.notice.textContent = message;
  }

  showWaiting(waiting) {
    this.root.setAttribute("aria-busy", waiting);
    if (waiting) {
      this.patience ??= setTimeout(() => this.notice.textContent || this.say(WAITING), PATIENCE_MS);
      return;
    }
    clearTimeout(this.patience);
    this.patience = undefined;
    if ([WAITING, this.progress].includes(this.notice.textContent)) this.say("");
  }

  showProgress(words) {
    this.progress = words;
    this.say(words);
  }

  edit(name, value) {
    if (value === undefined || value === this.channel.value(name)) return;
    this.report(name, value);
  }

  report(name, value) {
    this.lastPress = undefined;
    this.channel.edit(name, value);
    this.show();
  }

  wanted() {
    const element = document.activeElement;
    if (!this.model.get("_reply").ahead || !this.body.contains(element)) return undefined;
    return nextValues(element, (name) => this.channel.value(name));
  }

  /** The same press again, with nothing changed, is a slip while the first is recent or undone. */
  press(name, repeats) {
    const last = this.lastPress;
    const again = last?.name === name && (!last.done || Date.now() - last.time < DOUBLE_PRESS_MS);
    if (again && !repeats) return;
    const press = { name, time: Date.now(), done: false };
    this.lastPress = press;
    this.say("");
    this.channel.act({ press: name }).then(() => (press.done = true));
  }

  input({ target }) {
    const control = target.closest(".crm-control");
    if (!control?.dataset.name) return;
    const value = readControl(control, target);
    if ("lazy" in target.dataset) {
      this.lastPress = undefined;
      this.channel.drafts.set(control.dataset.name, value);
    } else {
      this.report(control.dataset.name, value);
    }
  }

  /** A finished edit goes at once, so that it is ahead of any cell that is run next. */
  change({ target }) {
    if (target.type === "file") upload(this.channel, target, (...note) => this.say(...note));
    else this.focusout();
  }

  focusout() {
    for (const [name, value] of this.channel.drafts) this.channel.edit(name, value);
    this.channel.flush();
  }

  toggle({ target }) {
    const { kind, name } = target.parentElement?.dataset ?? {};
    if (kind === "fold") this.edit(name, target.open);
  }

  click(event) {
    const { target } = event;
    // A fold's own toggle event comes late, and the form may be rewritten before it.
    const fold = target.closest("[data-kind=fold] > details > summary")?.parentElement;
    if (fold) {
      event.preventDefault();
      this.edit(fold.parentElement.dataset.name, !fold.open);
    }
    const button = target.closest("button");
    if (button?.dataset.press) this.press(button.dataset.press, "repeat" in button.dataset);
    if (button?.dataset.move) this.move(button, Number(button.dataset.move));
  }

  move(button, places) {
    const control = button.closest("[data-name]");
    this.report(control.dataset.name, moved(control, button, places));
  }

  keydown(event) {
    const { target, key } = event;
    const command = event.ctrlKey || event.metaKey;
    // JupyterLab would take other keys as its shortcuts: R turns a cell to raw text.
    if (!(command && key === "s")) event.stopPropagation();
    const up = { ArrowUp: 1, ArrowDown: -1 }[key];
    const submits = key === "Enter" && !event.isComposing && (command || !target.rows);
    if (submits && target.dataset.submit) {
      if (!event.repeat) this.press(target.dataset.submit);
    } else if (up && target.dataset.step) {
      this.edit(target.closest("[data-name]").dataset.name, stepped(target, up));
    } else if (up && target.dataset.move) {
      this.move(target, -up);
    } else {
      return;
    }
    event.preventDefault();
  }

  submit(event) {
    event.preventDefault();
  }

  close() {
    this.resizes.disconnect();
    this.channel.stopTimers();
    clearTimeout(this.patience);
  }
}

function render({ model, el }) {
  const view = new View(model, el);
  const update = () => view.update();
  const hear = (message, buffers) => {
    if ("say" in message) view.showProgress(message.say);
    if (message.view !== view.channel.view) return;
    if (message.download) download(message.download, buffers);
    if (message.ahead) view.channel.receiveAhead(message);
  };
  model.on("change:html", update);
  model.on("change:_reply", update);
  model.on("msg:custom", hear);
  update();
  return () => view.close();
}

export default { render };
