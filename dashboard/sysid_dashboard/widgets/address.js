const RETRY = 1500; // milliseconds between looks for a lost server
const REST = 150; // milliseconds; rewriting the address would delay the plots, and browsers ration it
let trip = 0; // counts Back and Forward
let started = false;

export function render({ model, el, view }) {
  const notice = add(el, "div", { className: "lost", role: "alert", hidden: true });
  notice.textContent = "The connection is lost, so these results are out of date. The page returns to them when the server answers.";

  let answered = trip;
  let pending;
  function write(mayPush) {
    const { query, trip: answers } = model.place;
    if (answers !== trip) return; // from before the visitor pressed Back
    const [now, next] = [location.search, query].map((one) => new URLSearchParams(one));
    const moved = ["page", "step"].some((key) => now.get(key) !== next.get(key));
    const later = () => answers === trip && history.replaceState(null, "", `?${query}`);
    clearTimeout(pending);
    if (moved) history[mayPush ? "pushState" : "replaceState"](null, "", `?${query}`);
    else pending = setTimeout(later, REST);
  }
  model.on("place", () => {
    write(answered === trip);
    answered = model.place.trip;
  });
  write(false);
  if (started) return;
  started = true;

  addEventListener("popstate", () => model.send_msg({ query: location.search.slice(1), trip: ++trip }));

  // A closed socket needs a new session. After mere silence the old one may still hold uploads.
  let closed = false;
  let timer;
  function showLost(lost) {
    notice.hidden = !lost;
    document.documentElement.style.setProperty("--sysid-card-opacity", lost ? 0.3 : 1);
  }
  async function look() {
    // A static file, since asking for the page itself would build a session each time.
    const file = document.querySelector('script[src*="static/js/bokeh"]')?.src ?? location.pathname;
    const options = { method: "HEAD", cache: "no-store", signal: AbortSignal.timeout(4 * RETRY) };
    const answers = await fetch(file, options).then((reply) => reply.status < 500, () => false);
    showLost(closed || !answers);
    if (!answers) lookSoon();
    else if (closed) location.reload();
  }
  function lookSoon() {
    clearTimeout(timer);
    timer = setTimeout(look, RETRY);
  }
  let leaving = -Infinity; // Firefox closes the socket as soon as the visitor sets off elsewhere
  addEventListener("beforeunload", () => (leaving = performance.now()));
  addEventListener("pageshow", () => closed && location.reload());
  view.model.document.on_event("connection_lost", () => {
    closed = true;
    showLost(true);
    setTimeout(lookSoon, performance.now() - leaving < RETRY ? 10 * RETRY : 0);
  });
  for (const doubt of ["offline", "sysid-unanswered"]) addEventListener(doubt, look);
}
