export function render({ model, el }) {
  const add = (tag, properties) => el.appendChild(Object.assign(document.createElement(tag), properties));
  const button = (textContent, title, onclick) => add("button", { textContent, title, onclick });
  button("Copy link", "A link to this page with every setting", () => model.send_msg("link"));
  const script = button("Script", "Python that reproduces these numbers", () => model.send_msg("script"));
  const pin = button("Pin", "Keep these curves to compare with the next", () => (model.pinned = !model.pinned));
  const link = add("input", { readOnly: true, hidden: true, ariaLabel: "Link to this page" });

  model.on("msg:custom", (answer) => {
    if (answer.script) {
      const href = URL.createObjectURL(new Blob([answer.script]));
      Object.assign(document.createElement("a"), { href, download: "reproduce.py" }).click();
    } else {
      // The box stays in sight: on a plain-HTTP class server, browsers offer no clipboard API.
      Object.assign(link, { hidden: false, value: `${location.origin}${location.pathname}?${answer.query}` });
      link.select();
      document.execCommand("copy");
    }
  });
  link.onblur = () => (link.hidden = true);

  function update() {
    script.disabled = !model.shareable;
    pin.textContent = model.pinned ? "Unpin" : "Pin";
    pin.ariaPressed = model.pinned;
  }
  model.on("shareable", update);
  model.on("pinned", update);
  update();
}
