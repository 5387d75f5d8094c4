// Kept outside any view, so that an upload carries on after a visit to another page.
const batches = (globalThis.sysidBatches ??= new Map());
const byName = new Intl.Collator("en", { numeric: true }).compare;
const sizeOf = (bytes) => (bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`);

// [relative path, file] of everything under a dropped file or folder.
async function walk(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((ok, no) => entry.file(ok, no))]];
  const [reader, found] = [entry.createReader(), []];
  for (;;) {
    const entries = await new Promise((ok, no) => reader.readEntries(ok, no)); // some at a time
    if (!entries.length) return found;
    found.push(...(await Promise.all(entries.map(walk))).flat());
  }
}

export function render({ model, el }) {
  const zone = add(el, "section", { className: "zone", ariaLabel: model.heading });
  const head = add(zone, "div", { className: "row" });
  add(head, "span", { className: "name heading", textContent: model.heading });
  const button = (parent, textContent, onclick, more) => add(parent, "button", { textContent, onclick, ...more });
  const action = (parent, text, name) => button(parent, text, () => model.send_msg({ action: name }));

  function offer(named) {
    const batch = `${Date.now()}-${Math.random()}`;
    const files = named.map(([, file]) => file);
    batches.set(batch, new Blob(files));
    model.send_msg({ batch, names: named.map(([name]) => name), sizes: files.map((file) => file.size) });
  }
  function picker(text, properties) {
    const input = add(head, "input", { type: "file", hidden: true, ...properties });
    input.onchange = () => {
      if (input.files.length) offer([...input.files].map((file) => [file.webkitRelativePath || file.name, file]));
      input.value = ""; // or the same file could not be picked twice
    };
    button(head, text, () => input.click());
  }
  picker(model.multiple ? "Files…" : "File…", { multiple: model.multiple, className: "files" });
  if (model.multiple) picker("Folder…", { webkitdirectory: true, className: "folder" });
  const clear = model.multiple && action(head, "Clear", "clear");
  const [status, flagged, list, said, folded] = ["status", "flagged", "list", "said", "folded"].map((className) =>
    add(zone, className === "folded" ? "details" : "div", { className }),
  );
  status.role = "status";

  function unreadable(error) {
    model.send_msg({ action: "cancel" });
    add(flagged, "p", { className: "problem", textContent: `The browser could not read the files: ${error.message}` });
  }
  zone.ondragover = (event) => (event.preventDefault(), zone.classList.add("over"));
  zone.ondragleave = () => zone.classList.remove("over");
  zone.ondrop = (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    const found = items.map((item) => {
      const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
      return entry?.isDirectory ? walk(entry) : [[file.name, file]];
    });
    Promise.all(found).then((all) => offer(all.flat()), unreadable);
  };

  let sent;
  function showTransfer() {
    const { notice, offered = [], batch, start, stop, size, count } = model.transfer;
    status.replaceChildren();
    if (notice) add(status, "p", { className: "problem", textContent: notice });
    if (offered.length) {
      const what = offered.length > 1 ? `Are these ${offered.length} files` : `Is ${offered[0]}`;
      const box = add(status, "div", { className: "question" });
      add(box, "p", { textContent: `${what} a new set, or more of the one below?` });
      action(box, "Replace the set", "replace");
      action(box, "Add to the set", "add");
      action(box, "Cancel", "cancel");
    }
    if (!batch) return;
    const row = add(status, "div", { className: "row" });
    add(row, "span", { textContent: `Receiving: ${count}` });
    add(row, "progress", { className: "name", max: size || 1, value: start });
    action(row, "Cancel", "cancel");
    if (sent === (sent = `${batch} ${start}`)) return;
    const chunk = batches.get(batch)?.slice(start, stop).arrayBuffer();
    chunk?.then((bytes) => model.send_msg({ batch, start, chunk: bytes }), unreadable);
  }

  // A remark has `text` and perhaps a `file`. A question also has its `option`, its present
  // `value`, and [value, label] `choices` unless it is typed. A `folded` one was not asked.
  function showRemark(parent, { text, is_problem, option, value, choices }) {
    if (!option) return add(parent, "p", { className: is_problem ? "problem" : "", textContent: text });
    const label = add(parent, "label", { className: is_problem ? "question" : "answered" });
    add(label, "span", { textContent: text });
    const control = add(label, choices.length ? "select" : "input", { ariaLabel: text, name: option });
    if (choices.length) control.append(...[["", "Choose…"], ...choices].map(([key, name]) => new Option(name, key)));
    control.value = value;
    control.onchange = () => model.send_msg({ option, answer: control.value });
  }

  function showFiles() {
    const { files, remarks } = model;
    const focused = zone.getRootNode().activeElement?.name;
    const scrolled = list.scrollTop;
    for (const part of [flagged, list, said, folded]) part.replaceChildren();
    if (clear) clear.hidden = !files.length;
    if (files.length > 3) add(flagged, "p", { className: "hint", textContent: `${files.length} files` });
    if (!files.length) add(list, "p", { className: "hint", textContent: model.hint });
    for (const [name, bytes] of files.toSorted(([a], [b]) => byName(a, b))) {
      // A file with a remark leaves the scrolling list, so that the remark is in view.
      const own = remarks.filter((one) => one.file === name);
      const row = add(own.length ? flagged : list, "div", { className: "row file" });
      add(add(row, "span", { className: "name path", title: name }), "bdi", { textContent: name });
      add(row, "span", { className: "hint", textContent: sizeOf(bytes) });
      button(row, "Remove", () => model.send_msg({ remove: name }), { ariaLabel: `Remove ${name}` });
      for (const one of own) showRemark(flagged, one);
    }
    add(folded, "summary", { textContent: "Options" });
    folded.hidden = !remarks.some((one) => one.folded);
    for (const one of remarks) if (!one.file) showRemark(one.folded ? folded : said, one);
    list.scrollTop = scrolled;
    if (focused) zone.querySelector(`[name="${focused}"]`)?.focus();
  }

  model.on("transfer", showTransfer);
  model.on(["files", "remarks"], showFiles);
  showTransfer();
  showFiles();
}
