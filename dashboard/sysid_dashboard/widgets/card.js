export function render({ model, el, view }) {
  // CSS alone sizes a card, so a new plot in it need not lay out and paint all the others again.
  Object.defineProperty(view, "is_managed", { value: false });
  const card = add(el, "section", { className: "card" });
  const parts = (parent, ...names) => names.map((className) => add(parent, "div", { className }));
  const [bar, head, reading, sounds] = parts(card, "progress", "head", "reading", "sounds");
  const [notes, stage] = parts(card, "notes", "stage");
  const [body, legend] = parts(stage, "body", "legend");
  const [title, basis] = parts(head, "title", "basis");
  const helper = add(head, "button", { className: "helper", textContent: "?", title: "How to read this" });
  const help = add(card, "div", { className: "help", role: "note", hidden: true });
  helper.ariaLabel = helper.title;
  helper.onclick = () => (helper.ariaExpanded = !(help.hidden = !help.hidden));
  const exporter = add(head, "select", { className: "export", ariaLabel: "Export" });
  exporter.append(new Option("Export", ""), new Option("Data (CSV)", ".csv"));
  exporter.append(...["pdf", "svg", "png"].map((kind) => new Option(kind.toUpperCase(), `.${kind}`)));
  const download = downloader(model);
  exporter.onchange = () => {
    download(exporter.value);
    exporter.value = "";
  };
  body.append(model.get_child("body") ?? "");
  const labels = add(body, "div", { className: "labels" });
  let plot, legendKey;

  function label() {
    if (!plot) return;
    const entries = model.caption.legend ?? [];
    // The legend keeps its full height, or a name that left it would resize the plot and return.
    legend.style.minHeight = model.caption.labelled ? "20px" : "";
    for (const entry of legend.children) entry.hidden = false;
    if (model.caption.labelled) legend.style.minHeight = `${legend.offsetHeight}px`;
    const placed = labelCurves(plot, labels, model.caption.labelled ? entries : []);
    [...legend.children].forEach((entry, i) => (entry.hidden = placed.includes(entries[i]?.[2])));
  }
  let labelling; // a new plot is painted twice in one go
  const labelOnce = () => (labelling ??= Promise.resolve().then(() => ((labelling = null), label())));
  function followPlot() {
    const shown = model.body && view.get_child_view(model.body);
    if (!shown?.repainted || shown === plot) return;
    (plot = shown).repainted.connect(labelOnce);
    styleColourBar();
    if (plot.has_finished()) labelOnce();
  }
  // Its insides are out of the reach of card.css, which styles the rest of a plot.
  function styleColourBar() {
    const ink = getComputedStyle(card).getPropertyValue("--ink") || "grey";
    const style = {
      title_text_color: ink, title_text_font: "system-ui", title_text_font_style: "normal", major_tick_line_color: null,
      major_label_text_color: ink, major_label_text_font: "system-ui", major_label_text_font_size: "12px",
    };
    for (const one of plot.model.right) if (one.type === "ColorBar") one.setv(style, { sync: false });
  }
  view.followTheme = () => plot && (styleColourBar(), plot.request_repaint());

  function update() {
    const caption = model.caption;
    card.classList.toggle("stale", caption.stale);
    stage.classList.toggle("to-scale", Boolean(caption.aspect));
    stage.style.setProperty("--aspect", caption.aspect ?? 1);
    card.setAttribute("aria-label", caption.title);
    card.setAttribute("aria-busy", caption.progress < 1);
    bar.style.width = `${Math.max(3, 100 * caption.progress)}%`;
    exporter.hidden = !caption.exportable;
    exporter.disabled = caption.stale;
    title.textContent = caption.title;
    basis.textContent = basis.title = caption.basis ?? "";
    reading.textContent = caption.reading ?? "";
    reading.title = caption.details ?? "";
    const paragraphs = [...model.help.split("\n\n"), caption.details].filter(Boolean);
    helper.hidden = !paragraphs.length;
    help.replaceChildren();
    add(help, "p", { className: "heading", textContent: helper.title });
    for (const textContent of paragraphs) add(help, "p", { textContent });
    notes.replaceChildren();
    for (const note of caption.notes ?? []) add(notes, "p", { textContent: note });
    // Placing labels is slow, and a repaint does it anyway.
    const keyed = JSON.stringify([caption.legend, caption.labelled]);
    if (keyed === legendKey) return;
    legendKey = keyed;
    legend.replaceChildren();
    for (const [mark, colour, name] of caption.legend ?? []) {
      const entry = add(legend, "span");
      add(entry, "span", { className: "mark", textContent: mark }).style.color = colour;
      entry.append(name);
    }
    if (plot?.has_finished()) label();
  }
  function updateSounds() {
    sounds.replaceChildren();
    for (const [label, src] of model.sounds) {
      add(sounds, "div", { textContent: label });
      add(sounds, "audio", { src, controls: true, ariaLabel: label });
    }
  }
  if (!model.in_sight) {
    const seen = (entries) => entries.some((one) => one.isIntersecting) && (model.in_sight = true);
    new IntersectionObserver(seen).observe(reading);
  }
  model.on("caption", update);
  model.on("sounds", updateSounds);
  model.on("after_render", followPlot);
  model.on("after_layout", followPlot);
  update();
  updateSounds();
}
