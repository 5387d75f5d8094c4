export function render({ model, el }) {
  const section = add(el, "section", { ariaLabel: model.heading });
  add(section, "p", { className: "heading", textContent: model.heading });
  const lines = add(section, "div", { role: "status" });
  function update() {
    lines.replaceChildren();
    for (const { text, is_problem } of model.remarks) {
      add(lines, "p", { textContent: text, className: is_problem ? "problem" : "" });
    }
  }
  model.on("remarks", update);
  update();
}
