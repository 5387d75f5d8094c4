export function render({ model, el }) {
  const section = add(el, "section", { ariaLabel: model.heading });
  const heading = add(section, "p", { className: "heading" });
  const lines = add(section, "div", { role: "status" });
  function update() {
    heading.textContent = model.heading;
    lines.replaceChildren();
    for (const { text, is_problem } of model.remarks) {
      add(lines, "p", { textContent: text, className: is_problem ? "problem" : "" });
    }
  }
  model.on(["heading", "remarks"], update);
  update();
}
