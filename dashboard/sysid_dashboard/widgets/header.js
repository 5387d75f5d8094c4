const PHONE = 600; // pixels; on a narrower screen, the open drawer covers the plots

export function render({ model, el, view }) {
  const frame = view.parent.el;
  const toggle = (className, title, onclick) => add(el, "button", { className, title, ariaLabel: title, onclick });
  const drawer = toggle("switch drawer", "Show or hide the controls", () => setDrawer(frame.dataset.drawer !== "true"));
  add(el, "div", { className: "title", textContent: model.title });
  const list = add(el, "nav", { role: "tablist", ariaLabel: "Pages" });
  toggle("switch theme", "Toggle theme", () => (model.dark = !model.dark));

  const tabs = new Map();
  for (const [heading, pages] of model.groups) {
    const group = add(list, "div", { className: "group", role: "presentation" });
    add(group, "div", { className: "heading", textContent: heading });
    for (const [name, textContent] of pages) {
      const onclick = () => model.send_msg(name);
      tabs.set(name, add(group, "button", { role: "tab", textContent, onclick }));
    }
  }

  const setDrawer = (open) => (frame.dataset.drawer = drawer.ariaExpanded = open);
  function update() {
    tabs.forEach((tab, name) => (tab.ariaSelected = name === model.active));
    frame.dataset.dark = model.dark;
  }
  model.on(["active", "dark"], update);
  model.on("dark", () => [...Bokeh.index.all_views()].forEach((one) => one.followTheme?.())); // see card.js
  update();
  setDrawer(frame.dataset.drawer ?? innerWidth >= PHONE);
}
