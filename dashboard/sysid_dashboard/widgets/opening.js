export function render({ model, el }) {
  const text = add(el, "div", { className: "text", role: "status" });
  const row = add(el, "div", { className: "tries", role: "group", ariaLabel: "Experiments" });
  if (model.tries.length) add(row, "span", { textContent: "Try" });
  const buttons = model.tries.map(([textContent, title], index) =>
    add(row, "button", { textContent, title, onclick: () => model.send_msg(index) }),
  );
  function update() {
    text.textContent = model.tries[model.pressed]?.[1] ?? model.question;
    buttons.forEach((button, index) => (button.ariaPressed = index === model.pressed));
  }
  model.on("pressed", update);
  update();
}
