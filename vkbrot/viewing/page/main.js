// Joins the page's parts. The server owns the scene; the page runs ahead of it during a gesture.

import {listenForGestures} from "./gestures.js";
import {Link} from "./link.js";
import {Panel} from "./panel.js";
import {Stage} from "./stage.js";
import {moved, placeText} from "./view.js";
import {byId, element, setImage} from "./widgets.js";

const NOTICE_MILLISECONDS = 4000;
const COUNT = new Intl.NumberFormat("en", {notation: "compact", compactDisplay: "long"});
const CONNECTION = {
  lost: "The connection is lost. Trying again…",
  refused: "vkbrot view has been started again. Open the new address that it printed.",
};

let state = null, view = null, picture = null, isHeld = false, savedRevision = null;

// Notices

const notices = {connection: null, trouble: null, file: null, passing: null, empty: null};  // By rank.
let passingTimer;

function notify(kind, text) {
  notices[kind] = text;
  byId("notice").textContent = Object.values(notices).find(Boolean) ?? "";
  byId("notice").hidden = !byId("notice").textContent;
}

function mention(text) {
  notify("passing", text);
  clearTimeout(passingTimer);
  passingTimer = setTimeout(() => notify("passing", null), NOTICE_MILLISECONDS);
}

// Asking

async function ask(request, {isQuiet = false} = {}) {
  const asking = link.ask(request);
  showProgress();
  const answer = await asking;
  if (answer?.error && !isQuiet) mention(answer.error);
  return answer;
}

const change = (keys, options) => ask({type: "change", ...keys}, options);

function move(step, gesture) {
  if (!state) return;
  const [least, most] = state.spans, wanted = view.span / (step.scale ?? 1);
  if (wanted < least * 0.999) mention(`This is the limit for a picture of ${state.paper}. A smaller size goes deeper.`);
  if (wanted > most * 1.001) mention("This is the widest view.");
  showView(moved(view, stage.side, state.spans, step));
  change({view, gesture});
}

function watch() {
  ask(document.hidden ? {type: "rest"} : {type: "watch", ...stage.screen});
}

async function save(replace = false) {
  const answer = await ask({type: "save", replace});
  if (!answer?.would_replace) return;
  byId("replace-path").textContent = answer.would_replace;
  byId("replace").returnValue = "";
  byId("replace").showModal();
}

// Showing

function showView(shown) {
  view = shown;
  stage.show(state, view);
  panel.showTurn(view.rotate);
  byId("place").textContent = placeText(view);
}

function showState() {
  if (!state) return;
  document.title = `${state.name} · vkbrot`;
  byId("name").textContent = state.name;
  byId("name").classList.toggle("unsaved", !state.is_saved);
  byId("undo").disabled = !state.can_undo;
  byId("redo").disabled = !state.can_redo;
  if (!view || (link.isIdle && !isHeld)) {
    showView(state.view);
    panel.show(state);
  }
  showProgress();
}

function showProgress() {
  const isCurrent = picture && picture.revision === state?.revision && link.isIdle;
  const phase = !isCurrent ? "tracing" : picture.is_last ? "finished" : "sharpening";
  const samples = isCurrent ? `, ${COUNT.format(picture.samples)} samples` : "";
  document.body.dataset.picture = phase;
  byId("progress").textContent = phase[0].toUpperCase() + phase.slice(1) + samples;
  byId("progress").title = state?.device ?? "";
  notify("empty", isCurrent && picture.is_empty ? "No orbit has passed here yet. Fit shows the whole figure." : null);
  if (isCurrent && state.tone.gamma === "auto") panel.showGamma(picture.gamma);
  byId("saved").hidden = savedRevision === null || savedRevision !== state?.revision;
}

function showSaved({path, commands, revision, message}) {
  savedRevision = revision;
  byId("saved-path").textContent = path;
  byId("commands").replaceChildren(...commands.flatMap(({title, command, time}) => {
    const onclick = () => navigator.clipboard.writeText(command).then(() => mention("The command is copied."));
    const words = command.split(/( )/).map((word) => word === " " ? word : element("span", {}, word));
    return [
      element("p", {}, element("span", {}, title), element("span", {}, time ?? "timing…")),
      element("button", {title: "Copy", onclick}, ...words),
    ];
  }), ...message ? [element("p", {}, message)] : []);
  showProgress();
  byId("saved").scrollIntoView({block: "nearest"});
}

function showOffer({of, count, is_finished, message}) {
  const list = byId("suggestions");
  byId("offer").hidden = !of;
  list.querySelector("p")?.remove();
  [...list.children].slice(count).forEach((stale) => stale.remove());
  const none = of === "copies" ? "No copy is in this view. Move it to the set's edge, or widen it." : "None was found.";
  const words = message ?? (!is_finished ? "Looking…" : count ? "" : none);
  if (words) list.append(element("p", {}, words));
}

function showSuggestion({number, caption, files}) {
  const list = byId("suggestions"), image = element("img", {alt: ""});
  const button = element("button", {title: caption}, image, element("span", {}, caption));
  button.onclick = () => {
    for (const each of list.querySelectorAll("button")) each.ariaPressed = each === button;
    ask({type: "go", suggestion: number});
  };
  setImage(image, files[0]);
  const old = list.querySelectorAll("button")[number];
  if (old) old.replaceWith(button);
  else list.insertBefore(button, list.querySelector("p"));
}

// The parts

const stage = new Stage(byId("picture"), watch);
const panel = new Panel(change, (rotate, gesture) => move({turn: rotate - view.rotate}, gesture));
const link = new Link({
  connection(status) {
    notify("connection", CONNECTION[status]);
    if (status === "open") watch();
  },
  state(message) {
    state = message;
    showState();
  },
  async picture(message) {
    await stage.add(message);
    picture = message;
    link.acknowledge();
    showProgress();
  },
  done: showState,
  look: (message) => panel.showLook(message),
  saved: showSaved,
  offer: showOffer,
  suggestion: showSuggestion,
  trouble: ({message}) => notify("trouble", message && `${message} Trying again…`),
  file: ({message}) => notify("file", message),
});

listenForGestures(byId("picture"), move, (held) => {
  isHeld = held;
  showState();
});
document.addEventListener("visibilitychange", watch);
for (const type of ["undo", "redo", "variations", "copies", "dismiss"]) byId(type).onclick = () => ask({type});
byId("save").onclick = () => save();
byId("replace").onclose = () => byId("replace").returnValue === "replace" && save(true);
byId("toggle").onclick = () => byId("panel").hidden = !byId("panel").hidden;

document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase(), isTyping = event.target.closest("[type=text], textarea, select, dialog");
  const withCtrl = {s: "save", ...isTyping ? {} : {z: event.shiftKey ? "redo" : "undo", y: "redo"}};
  const id = (event.ctrlKey || event.metaKey ? withCtrl : isTyping ? {} : {f: "fit", p: "toggle"})[key];
  if (!id) return;
  event.preventDefault();
  if (id === "save") event.target.blur();  // What has been typed is sent first.
  byId(id).onclick();
});
