// Brings elements into line with new HTML in place, so that focus, carets and drags survive.

function keyOf(node) {
  const { key, name, press, upload } = node.dataset ?? {};
  return `${node.nodeName} ${node.dataset?.kind} ${key ?? name ?? press ?? upload}`;
}

function patchAttributes(old, fresh) {
  for (const name of old.getAttributeNames()) {
    // Whether a section is open is the reader's to say.
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
}

function patchNode(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType === Node.ELEMENT_NODE) {
    patchAttributes(old, fresh);
    patchChildren(old, fresh);
  } else {
    old.nodeValue = fresh.nodeValue;
  }
}

/** Make `nodes` the children of `parent`, moving as few as it easily can. */
export function arrange(parent, nodes) {
  const wanted = new Set(nodes);
  for (const child of [...parent.childNodes]) {
    if (!wanted.has(child)) child.remove();
  }
  let next = parent.firstChild;
  for (const node of nodes) {
    // Moving a node takes its focus away, so those in its way move instead.
    if (node.parentNode === parent && node.contains(document.activeElement)) {
      while (next !== node) {
        const passed = next;
        next = next.nextSibling;
        passed.remove();
      }
    }
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** Children are matched by key, and those that share a key by their order. */
export function patchChildren(parent, fresh) {
  const unused = new Map();
  for (const child of parent.childNodes) {
    const key = keyOf(child);
    if (!unused.has(key)) unused.set(key, []);
    unused.get(key).push(child);
  }
  const nodes = [...fresh.childNodes].map((node) => {
    const old = unused.get(keyOf(node))?.shift();
    if (old) patchNode(old, node);
    return old ?? node;
  });
  arrange(parent, nodes);
}
