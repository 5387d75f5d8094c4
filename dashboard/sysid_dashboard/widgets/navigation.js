export function render({ model, el }) {
  const list = add(el, "nav", { role: "tablist", ariaLabel: "Pages" });
  const tabs = new Map();
  for (const [heading, pages] of model.groups) {
    const group = add(list, "div", { className: "group", role: "presentation" });
    add(group, "div", { className: "heading", textContent: heading });
    for (const [name, textContent] of pages) {
      const onclick = () => model.send_msg(name);
      tabs.set(name, add(group, "button", { role: "tab", textContent, onclick }));
    }
  }
  const update = () => tabs.forEach((tab, name) => (tab.ariaSelected = name === model.active));
  model.on("active", update);
  update();
}
