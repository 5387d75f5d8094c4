// Text is set through textContent only, so a file name or a message can never become markup.
function add(parent, className, tag = "div") {
  return parent.appendChild(Object.assign(document.createElement(tag), { className }));
}

export function render({ model, el }) {
  const card = add(el, "card", "section");
  const bar = add(card, "progress");
  const head = add(card, "head");
  const [title, basis] = ["title", "basis"].map((name) => add(head, name));
  const exporter = Object.assign(add(head, "export", "select"), { ariaLabel: "Export" });
  exporter.append(new Option("Export", ""), new Option("Data (CSV)", ".csv"));
  exporter.append(...["pdf", "svg", "png"].map((kind) => new Option(kind.toUpperCase(), `.${kind}`)));
  let awaited = 0; // the listeners of earlier renderings live on, and await nothing
  exporter.onchange = () => {
    awaited++;
    model.send_msg(exporter.value);
    exporter.value = "";
  };
  model.on("msg:custom", ({ name, content }) => {
    if (!awaited) return;
    awaited--;
    const href = `data:application/octet-stream;base64,${content}`;
    Object.assign(document.createElement("a"), { href, download: name }).click();
  });
  const parts = ["reading", "sounds", "notes", "body", "legend"];
  const [reading, sounds, notes, body, legend] = parts.map((name) => add(card, name));
  body.append(model.get_child("body") ?? "");

  function update() {
    const caption = model.caption;
    card.classList.toggle("stale", caption.stale);
    card.setAttribute("aria-label", caption.title);
    card.setAttribute("aria-busy", caption.progress < 1);
    bar.style.width = `${Math.max(3, 100 * caption.progress)}%`;
    exporter.hidden = !caption.exportable;
    exporter.disabled = caption.stale;
    title.textContent = caption.title;
    basis.textContent = basis.title = caption.basis ?? "";
    reading.textContent = reading.title = caption.reading ?? "";
    notes.replaceChildren();
    for (const note of caption.notes ?? []) add(notes, "note", "p").textContent = note;
    legend.replaceChildren();
    for (const [mark, colour, name] of caption.legend ?? []) {
      const entry = add(legend, "entry", "span");
      Object.assign(add(entry, "mark", "span"), { textContent: mark }).style.color = colour;
      entry.append(name);
    }
  }
  function updateSounds() {
    sounds.replaceChildren();
    for (const [label, src] of model.sounds) {
      add(sounds, "label").textContent = label;
      Object.assign(add(sounds, "player", "audio"), { src, controls: true, ariaLabel: label });
    }
  }
  if (!model.in_sight) {
    const seen = (entries) => entries.some((one) => one.isIntersecting) && (model.in_sight = true);
    new IntersectionObserver(seen).observe(reading);
  }
  model.on("caption", update);
  model.on("sounds", updateSounds);
  update();
  updateSounds();
}
