// Text is set through textContent only, so a file name or a message can never become markup.
function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

// Returns a function that asks the server for a file, which `Component.download` then sends.
function downloader(model) {
  let awaited = 0; // the listeners of earlier renderings live on, and await nothing
  model.on("msg:custom", ({ name, content }) => {
    if (!awaited) return;
    awaited--;
    const href = `data:application/octet-stream;base64,${content}`;
    Object.assign(document.createElement("a"), { href, download: name }).click();
  });
  return (request) => (awaited++, model.send_msg(request));
}
