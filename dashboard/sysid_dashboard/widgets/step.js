export function render({ model, el }) {
  const add = (parent, tag, properties) => parent.appendChild(Object.assign(document.createElement(tag), properties));
  const section = add(el, "section", { ariaLabel: model.heading });
  add(section, "p", { textContent: model.heading, style: "font-size: 17px; font-weight: 600; margin: 4px 0" });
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
