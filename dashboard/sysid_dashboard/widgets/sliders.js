const PATIENCE = 2000; // milliseconds; a lost answer must not leave the sliders dead

const text = (value) => (typeof value === "number" ? Number(value.toPrecision(10)) : (value ?? ""));

export function render({ model, el }) {
  // JupyterLab cannot see a box in a shadow tree, and would take its keys for shortcuts.
  el.addEventListener("focusin", () => (document.activeElement.dataset.lmSuppressShortcuts = "true"));
  el.onkeydown = (event) => event.stopPropagation();
  const add = (parent, tag, properties) => parent.appendChild(Object.assign(document.createElement(tag), properties));
  const waiting = new Map(); // the latest move of each setting that is not yet sent
  let sent = null;
  let timer;

  function sendNext() {
    clearTimeout(timer);
    [sent = null] = waiting.values();
    if (sent) {
      waiting.delete(sent.name);
      model.send_msg(sent);
      timer = setTimeout(() => {
        dispatchEvent(new Event("sysid-unanswered"));
        sendNext();
      }, PATIENCE);
    }
  }

  function move(name, value, typed) {
    waiting.set(name, { name, value, typed, id: Math.random() });
    if (!sent) sendNext();
  }

  const rows = model.rows.map(([name, caption, title, range]) => {
    const [min, max, step] = range ?? [];
    const row = add(el, "div", { className: range ? "row" : "row plain", title });
    const label = add(row, "label", { className: `drag-${name}`, textContent: caption });
    const slider = range ? add(label, "input", { type: "range", min, max, step, ariaLabel: caption }) : {};
    const cell = add(row, "span", { className: `set-${name}` });
    const box = add(cell, "input", { type: "text", ariaLabel: range ? `${caption}, typed` : caption });
    slider.oninput = () => move(name, (box.value = slider.value), false);
    const enter = () => {
      if (box.dataset.typing) move(name, box.value, true);
      delete box.dataset.typing;
    };
    box.oninput = () => (box.dataset.typing = "yes");
    box.onblur = box.onchange = enter;
    box.addEventListener("keydown", (event) => event.key === "Enter" && enter());
    return { name, slider, box };
  });

  function update() {
    const { values, unused, refused, move } = model.shown;
    if (sent?.id === move) sendNext();
    for (const { name, slider, box } of rows) {
      slider.disabled = box.disabled = unused.includes(name);
      if (sent?.name === name || waiting.has(name)) continue; // the visitor is ahead of this answer
      slider.value = values[name];
      box.ariaInvalid = name === refused;
      if (name !== refused && !box.dataset.typing) box.value = text(values[name]);
    }
  }

  model.on("shown", update);
  update();
}
