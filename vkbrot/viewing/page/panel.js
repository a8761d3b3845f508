// The controls of the scene.

import {newGesture} from "./gestures.js";
import {byId, element, pad, setImage, slider} from "./widgets.js";

const TYPING_MILLISECONDS = 600;

const fixed = (digits) => (value) => value.toFixed(digits);
const degrees = (value) => `${Number(value.toFixed(1))}°`;
const short = (count) => count < 1e4 ? count : count < 1e6 ? `${Math.round(count / 1e3)}k` : `${count / 1e6}M`;
const signed = (angle) => angle > 180 ? angle - 360 : angle;
const amount = {min: 0, max: 1, step: 0.01, text: fixed(2)};

const TONE = {
  exposure: {label: "Exposure", hint: "In stops", min: -3, max: 3, step: 0.05, origin: 0, text: fixed(2)},
  gamma: {label: "Midtones", hint: "gamma: higher lifts the dim parts", min: 0.3, max: 2.5, step: 0.01, text: fixed(2)},
  clarity: {label: "Clarity", hint: "Local contrast", ...amount},
  glow: {label: "Glow", hint: "Light that spills from the highlights", ...amount},
  saturation: {label: "Saturation", min: 0, max: 2, step: 0.01, origin: 1, text: fixed(2)},
  denoise: {label: "Denoise", hint: "Smooths the sparse regions", ...amount},
};
const PLANES = {zr_cr: "re z, re c", zi_ci: "im z, im c", zr_ci: "re z, im c", zi_cr: "im z, re c"};
const STEPS = {
  label: "Orbits", hint: "The shortest and the longest orbit that the layers draw, in steps",
  thumbs: 2, min: 1, max: 1e6, step: 0.05,
  scale: [Math.log10, (place) => Math.round(Number((10 ** place).toPrecision(2)))],
  text: (...ends) => ends.sort((a, b) => a - b).map(short).join("–"),
};

function fitHeight(field) {
  field.style.height = "auto";
  if (field.scrollHeight) field.style.height = `${field.scrollHeight}px`;
}

export class Panel {
  #change;
  #tone = {};
  #projection = {};
  #pads = new Map();
  #looks = new Map();
  #steps;
  #turn;
  #formula = null;  // The scene's, as it was last shown.
  #isTyped = false;

  // `change` asks for a change and gives its answer. `turnTo` turns the picture.
  constructor(change, turnTo) {
    this.#change = change;
    const add = (id, made) => (byId(id).append(made.node), made);
    for (const [key, options] of Object.entries(TONE)) {
      this.#tone[key] = add("tone", slider(options, (value, gesture) => change({tone: {[key]: value}, gesture})));
    }
    const angle = {min: -180, max: 180, step: 1, origin: 0, text: degrees};
    for (const [key, label] of Object.entries(PLANES)) {
      const project = (value, gesture) => change({projection: {[key]: value}, gesture});
      this.#projection[key] = add("projection", slider({label, hint: key, ...angle}, project));
    }
    this.#turn = add("turn", slider({label: "Turn", hint: "Or drag the picture with Shift", ...angle}, turnTo));
    this.#steps = add("steps", slider(STEPS, (steps, gesture) => change({steps, gesture})));
    byId("fit").onclick = () => change({view: "fit"});
    this.#listenToTheFormula();
  }

  show(state) {
    this.#showFormula(state);
    this.#showParameters(state.parameters);
    this.#steps.show(...state.steps);
    for (const key in PLANES) this.#projection[key].show(signed((state.projection[key] % 360 + 360) % 360));
    for (const key in TONE) if (state.tone[key] !== "auto") this.#tone[key].show(state.tone[key]);
    for (const name of state.looks) this.#lookButton(name).ariaPressed = name === state.look;
    byId("look-name").textContent = state.look ?? "";
  }

  showTurn(rotate) {
    this.#turn.show(signed(rotate));
  }

  // For a scene whose gamma is `auto`.
  showGamma(gamma) {
    this.#tone.gamma.show(gamma);
  }

  showLook({name, files}) {
    setImage(this.#lookButton(name).firstChild, files[0]);
  }

  #lookButton(name) {
    if (!this.#looks.has(name)) {
      const onclick = () => this.#change({look: name});
      this.#looks.set(name, element("button", {title: name, ariaLabel: name, onclick}, element("img", {alt: ""})));
      byId("looks").append(this.#looks.get(name));
    }
    return this.#looks.get(name);
  }

  #showParameters(parameters) {
    const names = Object.keys(parameters);
    if (String(names) !== String([...this.#pads.keys()])) {
      const padFor = (name) => pad(name, (value, gesture) => this.#change({parameters: {[name]: value}, gesture}));
      this.#pads = new Map(names.map((name) => [name, padFor(name)]));
      byId("parameters").replaceChildren(...[...this.#pads.values()].map(({node}) => node));
    }
    for (const name of names) this.#pads.get(name).show(parameters[name]);
  }

  // What is being typed stays, and so does a faulty formula until the scene gets another.
  #showFormula({formula, formulas}) {
    const named = byId("named");
    if (!named.length) named.append(new Option("Named", ""), ...formulas.map((name) => new Option(name)));
    if (formula !== this.#formula && !this.#isTyped) {
      this.#setFormula(formula);
    }
    this.#formula = formula;
  }

  #listenToTheFormula() {
    const field = byId("formula"), named = byId("named");
    let timer, gesture = newGesture();

    const send = async () => {
      clearTimeout(timer);
      const formula = field.value.trim();
      const answer = formula ? await this.#change({formula, gesture}, {isQuiet: true}) : {};
      if (formula !== field.value.trim()) return;
      this.#isTyped = false;
      if (answer) this.#showFault(answer, formula);
    };
    field.oninput = () => {
      this.#isTyped = true;
      fitHeight(field);
      clearTimeout(timer);
      timer = setTimeout(send, TYPING_MILLISECONDS);
    };
    field.onchange = () => {
      if (this.#isTyped) send();
      gesture = newGesture();
    };
    field.onkeydown = (event) => {
      if (event.key === "Enter") {
        event.preventDefault();
        field.onchange();
      } else if (event.key === "Escape") {
        clearTimeout(timer);
        this.#isTyped = false;
        this.#setFormula(this.#formula);
        byId("picture").focus();
      }
    };
    named.onchange = () => {
      this.#formula = null;
      if (named.value) this.#change({formula: named.value});
      named.value = "";
    };
  }

  #setFormula(formula) {
    byId("formula").value = formula;
    fitHeight(byId("formula"));
    this.#showFault({});
  }

  #showFault({error, column}, formula = "") {
    const fault = byId("formula-error"), [place, words] = fault.children;
    byId("formula").ariaInvalid = Boolean(error);
    fault.hidden = !error;
    place.hidden = !column;
    const letters = [...formula], mark = element("mark", {}, letters[column - 1] ?? " ");
    place.replaceChildren(letters.slice(0, column - 1).join(""), mark, letters.slice(column).join(""));
    words.textContent = column ? `Column ${column}: ${error}` : error ?? "";
  }
}
