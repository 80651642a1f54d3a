// Requests to the kernel, and the state that it answers with.

const TRAITS = ["subject", "tables", "selected", "summary", "dialog"];
const ENDED = ["restarting", "autorestarting", "terminating", "dead"];

/**
 * Keep `state` up to date with the kernel, and call `redraw(reset)` when it changes.
 *
 * An answer is held back while a later request is on its way, because it would undo on screen
 * what the user has done since. What it had to say is shown with the last answer.
 */
export function connect(model, el, redraw) {
  const read = () => Object.fromEntries(TRAITS.map((name) => [name, model.get(name)]));
  const state = { ...read(), message: model.get("message"), isWaiting: false, isDead: false };
  const sender = Math.random().toString(36).slice(2);
  let sent = 0;
  let messages = [];

  function request(action, options = {}) {
    state.isWaiting = true;
    redraw();
    model.send({ action, ticket: `${sender} ${++sent}`, ...options });
  }

  function close() {
    state.dialog = null;
    state.message = {};
    request("close");
  }

  function end() {
    Object.assign(state, { isDead: true, isWaiting: false, dialog: null, progress: null });
    redraw();
  }

  model.on("change:message", () => {
    const message = model.get("message");
    messages.push(message);
    if (state.isWaiting && message.ticket !== `${sender} ${sent}`) return;
    const joined = (part) => [...new Set(messages.map((m) => m[part]).filter(Boolean))].join("\n");
    const said = { text: joined("text"), error: joined("error") };
    Object.assign(state, read(), { message: said, isWaiting: false });
    messages = [];
    redraw(true);
  });
  model.on("change:progress", () => {
    state.progress = model.get("progress");
    redraw();
  });

  // Widget managers mark a view whose kernel was restarted, or was gone when the page loaded.
  const checkMark = () => el.closest(".jupyter-widgets-disconnected") && end();
  model.on("comm_live_update", () => queueMicrotask(checkMark));
  checkMark();
  // They do not mark a crash or a shutdown, which JupyterLab's kernel object reports.
  const kernel = model.widget_manager?.kernel;
  const checkStatus = (_, status) => ENDED.includes(status) && end();
  kernel?.statusChanged.connect(checkStatus);
  kernel?.disposed.connect(end);

  function disconnect() {
    kernel?.statusChanged.disconnect(checkStatus);
    kernel?.disposed.disconnect(end);
  }
  return { state, request, close, disconnect };
}
