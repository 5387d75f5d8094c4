const PROCESSING = ["echoCancellation", "noiseSuppression", "autoGainControl"];
const PATIENCE_SECONDS = 15; // beyond the take's own length
// Fills one array with raw samples, and reports about ten times a second.
const WORKLET = `registerProcessor("take", class extends AudioWorkletProcessor {
  constructor({ processorOptions }) {
    super();
    this.samples = new Float32Array(processorOptions.length);
    this.filled = this.blocks = 0;
  }
  process([[block = new Float32Array(128)]]) {
    this.samples.set(block.subarray(0, this.samples.length - this.filled), this.filled);
    this.filled += block.length;
    const done = this.filled >= this.samples.length;
    if (done) this.port.postMessage({ samples: this.samples });
    else if (this.blocks++ % 32 === 0) this.port.postMessage({ share: this.filled / this.samples.length });
    return !done;
  }
});`;
const INSECURE =
  "Browsers give the microphone only to a page on localhost or HTTPS, and this one is neither. " +
  "Ask whoever runs it for an https:// address, or run it on your own computer.";
const NO_MICROPHONE = "No microphone was found. Plug one in, and measure again.";
const FAILURES = {
  NotAllowedError: "The microphone was refused. Allow it for this page, beside the address bar, and measure again.",
  NotFoundError: NO_MICROPHONE,
  OverconstrainedError: NO_MICROPHONE,
  NotReadableError: "The microphone could not be opened. Close any other program that uses it, and measure again.",
};

// The microphone's samples while `sweepAt(rate)` plays. However it ends, the microphone is released.
async function record(seconds, sweepAt, controller, onProgress) {
  if (!isSecureContext) throw new Error(INSECURE);
  if (!navigator.mediaDevices || !globalThis.AudioWorkletNode) throw new Error("This browser cannot record sound.");
  const { signal } = controller;
  const fail = (text) => controller.abort(new Error(text));
  const stopped = new Promise((_, no) => signal.addEventListener("abort", () => no(signal.reason)));
  const until = (promise) => Promise.race([stopped, promise]);
  // Made within the click, or it would stay suspended. Long buffers leave fewer gaps.
  const context = new AudioContext({ latencyHint: "playback" });
  const off = Object.fromEntries(PROCESSING.map((name) => [name, false]));
  const opening = navigator.mediaDevices.getUserMedia({ audio: off });
  const module = URL.createObjectURL(new Blob([WORKLET], { type: "text/javascript" }));
  let timer;
  try {
    const stream = await until(opening);
    const [track] = stream.getAudioTracks();
    track.onended = () => fail("The microphone was disconnected. Measure again.");
    if (PROCESSING.some((name) => track.getSettings()[name])) {
      fail("This browser insists on cleaning up the microphone's sound, which removes the room. Try another.");
    }
    timer = setTimeout(fail, 1000 * (seconds + PATIENCE_SECONDS), "The take did not finish. Measure again.");
    const rate = context.sampleRate;
    const [sweep] = await until(Promise.all([sweepAt(rate), context.audioWorklet.addModule(module), context.resume()]));
    const buffer = new AudioBuffer({ length: sweep.length, sampleRate: rate });
    buffer.copyToChannel(sweep, 0);
    // One loudspeaker and one microphone: a pair of either would add up to a comb filter.
    const [player, left] = [new AudioBufferSourceNode(context, { buffer }), context.createChannelMerger(2)];
    const taker = new AudioWorkletNode(context, "take", { processorOptions: { length: Math.round(seconds * rate) } });
    player.connect(left).connect(context.destination);
    context.createMediaStreamSource(stream).connect(taker).connect(context.destination); // its output is silent
    player.start();
    const heard = new Promise((ok) => {
      taker.port.onmessage = ({ data }) => (data.samples ? ok(data.samples) : signal.aborted || onProgress(data.share));
    });
    return { rate, samples: (await until(heard)).buffer };
  } finally {
    clearTimeout(timer);
    // Also if the permission is given only after Stop.
    opening.then((stream) => stream.getTracks().forEach((track) => track.stop()), () => {});
    context.close();
    URL.revokeObjectURL(module);
  }
}

export function render({ model, el }) {
  const section = add(el, "section", { ariaLabel: "Measure this room" });
  const button = add(section, "button", { className: "measure" });
  const level = add(add(section, "label", { textContent: "Volume " }), "select", { ariaLabel: "Volume" });
  level.append(...model.levels.map((name) => new Option(name)));
  level.value = model.level;
  level.onchange = () => (model.level = level.value);
  const progress = add(section, "progress", { ariaLabel: "Recorded so far" });
  const status = add(section, "p", { role: "status" });
  const takes = add(section, "div", { className: "takes" });
  let running, failure, deliver;
  const isFull = () => model.names.length >= model.most;

  function advice() {
    if (running) return progress.value ? "Recording. Keep still and quiet." : "Waiting for the microphone…";
    if (model.busy) return "The microphone is off. Examining the take…";
    if (isFull()) return `${model.most} takes are the limit. Remove some to measure again.`;
    if (model.names.length) return "Move the laptop a few centimetres and measure again. Training starts at three takes.";
    return `Plays two rising tones and records for ${model.seconds} s. Take off headphones. Takes go to this server's memory, for you alone.`;
  }
  function update() {
    const problem = !running && (failure || model.notice);
    button.textContent = running ? "Stop" : "Measure this room";
    button.disabled = (model.busy || isFull()) && !running;
    level.disabled = Boolean(running);
    progress.hidden = !running;
    status.className = problem ? "status problem" : "status";
    const text = problem || advice();
    if (status.textContent !== text) status.textContent = text; // or a screen reader would repeat it
  }
  function showTakes() {
    takes.replaceChildren();
    const send = (parent, textContent, message, more) =>
      add(parent, "button", { textContent, onclick: () => model.send_msg(message), ...more });
    for (const name of model.names) {
      const take = add(takes, "span", { className: "take", textContent: name });
      send(take, "✕", { remove: name }, { ariaLabel: `Remove ${name}`, title: `Remove ${name}` });
    }
    if (!model.names.length) return;
    send(takes, "Remove all takes", { action: "clear" });
    send(takes, model.in_use ? "Show the files" : "Show the takes", { action: "switch" });
  }

  const stop = () => running?.abort(new Error("Stopped. The microphone is off, and nothing was kept."));
  const sweepAt = (rate) => new Promise((ok) => ((deliver = ok), model.send_msg({ rate, level: level.value })));
  function advance(share) {
    if (!el.isConnected) return stop();
    progress.value = share;
    update();
  }
  button.onclick = async () => {
    if (running) return stop();
    [running, failure, progress.value] = [new AbortController(), "", 0];
    update();
    addEventListener("pagehide", stop);
    try {
      model.send_msg({ ...(await record(model.seconds, sweepAt, running, advance)), level: level.value });
    } catch (error) {
      failure = FAILURES[error.name] ?? error.message;
    }
    removeEventListener("pagehide", stop);
    running = deliver = undefined;
    update();
  };
  model.on("msg:custom", ({ content }) =>
    deliver?.(new Float32Array(Uint8Array.from(atob(content), (letter) => letter.charCodeAt(0)).buffer)),
  );
  model.on("notice", () => model.notice && running?.abort(new Error(model.notice)));
  model.on(["notice", "busy", "names"], update);
  model.on(["names", "in_use"], showTakes);
  model.on("remove", stop);
  update();
  showTakes();
}
