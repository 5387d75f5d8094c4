export function render({ model, el }) {
  const button = (textContent, title, onclick) => add(el, "button", { textContent, title, onclick });
  const copy = button("Copy link", "A link to this page with every setting", () => {
    // By way of a box: on a plain-HTTP class server, browsers offer no clipboard API.
    link.value = location.href;
    link.select();
    copy.textContent = document.execCommand("copy") ? "Copied" : "Not copied";
    copy.focus();
    setTimeout(() => (copy.textContent = "Copy link"), 1500);
  });
  copy.hidden = !model.linkable;
  const download = downloader(model);
  const script = button("Script", "Python that reproduces these numbers", () => download("script"));
  const pin = button("Pin", "Keep these curves to compare with the next", () => model.send_msg("pin"));
  const link = add(el, "input", { readOnly: true, tabIndex: -1, ariaLabel: "Link to this page" });

  function update() {
    const { shareable, pinnable, pinned } = model.state;
    script.disabled = !shareable;
    pin.disabled = !pinnable && !pinned;
    pin.textContent = pinned ? "Unpin" : "Pin";
    pin.ariaPressed = pinned;
  }
  model.on("state", update);
  update();
}
