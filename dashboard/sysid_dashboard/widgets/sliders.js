const PATIENCE = 2000; // milliseconds; a lost answer must not leave the sliders dead

export function render({ model, el }) {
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
      timer = setTimeout(sendNext, PATIENCE);
    }
  }

  function move(name, value, typed) {
    waiting.set(name, { name, value, typed, id: Math.random() });
    if (!sent) sendNext();
  }

  const rows = model.rows.map(([name, caption, title, [min, max, step]]) => {
    const row = add(el, "div", { className: "row", title });
    const label = add(row, "label", { className: `drag-${name}`, textContent: caption });
    const slider = add(label, "input", { type: "range", min, max, step, ariaLabel: caption });
    const cell = add(row, "span", { className: `set-${name}` });
    const box = add(cell, "input", { type: "text", ariaLabel: `${caption}, typed` });
    slider.oninput = () => move(name, (box.value = slider.value), false);
    box.oninput = () => (box.dataset.typing = "yes");
    box.onblur = () => delete box.dataset.typing;
    box.onchange = () => {
      delete box.dataset.typing;
      move(name, box.value, true);
    };
    return { name, slider, box };
  });

  function update() {
    const { values, refused, move } = model.shown;
    if (sent?.id === move) sendNext();
    for (const { name, slider, box } of rows) {
      if (sent?.name === name || waiting.has(name)) continue; // the visitor is ahead of this answer
      slider.value = values[name];
      box.ariaInvalid = name === refused;
      if (name !== refused && !box.dataset.typing) box.value = Number(values[name].toPrecision(10));
    }
  }

  model.on("shown", update);
  update();
}
