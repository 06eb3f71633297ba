// One view's conversation with the kernel. form.py describes the messages.
import { Prepared } from "./ahead.js";

const SETTLE_MS = 150; // quiet for this long, and the kernel renews the snapshot and draws ahead
const RESEND_MS = 2000; // edits wait no longer than this for an answer, which may have been lost

export class Channel {
  /** `wanted` gives the values worth drawing ahead, if there are any. */
  constructor(model, onWaiting, wanted) {
    this.model = model;
    this.onWaiting = onWaiting;
    this.wanted = wanted;
    this.prepared = new Prepared();
    this.view = Math.random().toString(36).slice(2);
    this.sent = 0;
    this.confirmed = 0;
    this.edits = new Map(); // name: { value, number }, unconfirmed, the latest last
    this.drafts = new Map(); // name: value, in lazy boxes that have not yet reported
    this.listeners = [];
  }

  /** What a control should hold: the browser's own value, until the kernel has seen that. */
  value(name) {
    if (this.drafts.has(name)) return this.drafts.get(name);
    if (this.edits.has(name)) return this.edits.get(name).value;
    return (this.prepared.inUse ?? this.model.get("_reply")).values[name];
  }

  get html() {
    return this.prepared.inUse?.html ?? this.model.get("html");
  }

  /** While the kernel owes an answer, edits gather, so that it next sees only the newest. */
  edit(name, value) {
    this.drafts.delete(name);
    this.edits.delete(name);
    this.edits.set(name, { value, number: this.sent + 1 });
    this.prepared.use(name, value, this.sent + 1);
    if (this.confirmed === this.sent) this.flush();
    else this.resend ??= setTimeout(() => this.flush(), RESEND_MS);
  }

  flush() {
    if ([...this.edits.values()].some(({ number }) => number > this.sent)) this.send({});
  }

  /** Send an action at once, with all that was typed. Resolves when the kernel has done it. */
  act(action, buffers) {
    for (const [name, value] of this.drafts) {
      this.edits.set(name, { value, number: this.sent + 1 });
    }
    this.drafts.clear();
    this.prepared.forget();
    this.send(action, buffers);
    return new Promise((resolve) => this.listeners.push({ number: this.sent, resolve }));
  }

  send(action, buffers = []) {
    this.stopTimers();
    const edits = [...this.edits].map(([name, { value, number }]) => [name, value, number]);
    this.sent += 1;
    this.onWaiting(true);
    this.model.send({ ...action, view: this.view, number: this.sent, edits }, undefined, buffers);
  }

  /** Take in the kernel's latest reply. */
  receive() {
    const confirmed = this.model.get("_reply").confirmed[this.view] ?? 0;
    const html = this.model.get("html");
    // Python, or another view, has changed the form.
    if (confirmed === this.confirmed && html !== this.lastHtml) this.prepared.forget();
    [this.confirmed, this.lastHtml] = [confirmed, html];
    this.prepared.answered(confirmed);
    for (const [name, { number }] of this.edits) {
      if (number <= this.confirmed) this.edits.delete(name);
    }
    while (this.listeners[0]?.number <= this.confirmed) this.listeners.shift().resolve();
    if (this.confirmed < this.sent) return;
    this.stopTimers();
    this.onWaiting(false);
    this.settleSoon();
    this.flush();
  }

  settleSoon() {
    if (this.confirmed < this.sent) return;
    clearTimeout(this.settle);
    this.settle = setTimeout(() => {
      this.model.send({ settled: true, view: this.view, number: this.sent, ahead: this.wanted() });
    }, SETTLE_MS);
  }

  /** Views drawn ahead are of use unless something was changed while they were on the way. */
  receiveAhead({ ahead, number }) {
    if (number === this.sent) this.prepared.keep(ahead);
  }

  stopTimers() {
    clearTimeout(this.settle);
    clearTimeout(this.resend);
    this.resend = undefined;
  }
}
