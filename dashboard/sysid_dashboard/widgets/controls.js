const PATIENCE = 2000; // milliseconds; a lost answer must not leave the controls dead

const text = (value) => (typeof value === "number" ? Number(value.toPrecision(10)) : (value ?? ""));

// Each kind of control fills its row, calls `move(value, typed)`, and returns how to show a value.
function box(row, { name, caption, range }, move) {
  const [min, max, step] = range ?? [];
  const label = add(row, "label", { className: `drag-${name}`, textContent: caption });
  const slider = range ? add(label, "input", { type: "range", min, max, step, ariaLabel: caption }) : {};
  const input = add(row, "input", { type: "text", ariaLabel: range ? `${caption}, typed` : caption });
  let typing = false;
  function enter() {
    if (typing) move(input.value, true);
    typing = false;
  }
  slider.oninput = () => move((input.value = slider.value), false);
  input.oninput = () => (typing = true);
  input.onblur = input.onchange = enter;
  input.addEventListener("keydown", (event) => event.key === "Enter" && enter());
  return (value, refused) => {
    slider.value = value;
    input.ariaInvalid = refused;
    if (!refused && !typing) input.value = text(value);
  };
}

function menu(row, { caption, choices }, move) {
  const select = add(add(row, "label", { textContent: caption }), "select", { ariaLabel: caption });
  select.append(...choices.map(([label, value]) => new Option(label, value)));
  select.onchange = () => move(select.value, true);
  return (value) => (select.value = value);
}

function tick(row, { caption }, move) {
  const label = add(row, "label");
  const input = add(label, "input", { type: "checkbox", onchange: () => move(input.checked, true) });
  label.append(caption);
  return (value) => (input.checked = value);
}

function ticks(row, { caption, choices }, move) {
  const list = add(row, "div", { className: "ticks", role: "group", ariaLabel: caption, textContent: caption });
  const ticked = () => choices.filter((_, i) => list.children[i].control.checked).map(([, value]) => value);
  const shows = choices.map(([label]) => tick(list, { caption: label }, () => move(ticked().join(), true)));
  return (values) => shows.forEach((show, i) => show(values.includes(choices[i][1])));
}

export function render({ model, el }) {
  // JupyterLab cannot see a box in a shadow tree, and would take its keys for shortcuts.
  el.addEventListener("focusin", () => (document.activeElement.dataset.lmSuppressShortcuts = "true"));
  el.onkeydown = (event) => event.stopPropagation();

  // One move is sent at a time. Once it is answered, the latest of each setting follows.
  const waiting = new Map();
  let sent = null;
  let timer;
  function sendNext() {
    clearTimeout(timer);
    [sent = null] = waiting.values();
    if (!sent) return;
    waiting.delete(sent.name);
    model.send_msg(sent);
    timer = setTimeout(() => {
      dispatchEvent(new Event("sysid-unanswered"));
      sendNext();
    }, PATIENCE);
  }

  const [main, note] = [add(el, "div"), add(el, "p", { className: "note" })];
  const more = add(el, "details", { open: model.unfolded, hidden: !model.rows.some((row) => row.folded) });
  add(more, "summary", { textContent: "More settings" });
  more.ontoggle = () => (model.unfolded = more.open);
  const rows = model.rows.map((spec) => {
    const { name, title, choices, folded } = spec;
    const [parent, first] = [folded ? more : main, model.shown.values[name]];
    const kind = Array.isArray(first) ? ticks : choices.length ? menu : typeof first === "boolean" ? tick : box;
    const row = add(parent, "fieldset", { className: `set-${name}`, title });
    const show = kind(row, spec, (value, typed) => {
      waiting.set(name, { name, value, typed, id: Math.random() });
      if (!sent) sendNext();
    });
    return { name, row, show, why: add(row, "p", { className: "problem", role: "alert" }) };
  });

  function update() {
    const { values, unused, refused, move } = model.shown;
    if (sent?.id === move) sendNext();
    note.textContent = model.shown.note;
    for (const { name, row, show, why } of rows) {
      row.disabled = unused.includes(name);
      if (sent?.name === name || waiting.has(name)) continue; // the visitor is ahead of this answer
      show(values[name], name in refused);
      why.textContent = refused[name] ?? "";
      if (name in refused) why.scrollIntoView({ block: "nearest" });
    }
  }
  model.on("shown", update);
  update();
}
