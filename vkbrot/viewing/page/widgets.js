// The panel's parts. Text from a scene only ever becomes a text node or a property.

import {gestureNamer, newGesture} from "./gestures.js";
import {complexText} from "./view.js";

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function setImage(image, file) {
  const old = image.src;
  image.onload = () => URL.revokeObjectURL(image.src);
  image.src = URL.createObjectURL(file);
  URL.revokeObjectURL(old);
}

// Names a control's gestures: one for each drag, and one for each run of keys.
function gesturesOf(control) {
  const nameInRuns = gestureNamer();
  let drag = null;
  control.addEventListener("pointerdown", () => drag = newGesture());
  control.addEventListener("keydown", () => drag = null);
  return () => drag ?? nameInRuns();
}

// A slider with one thumb, or with two for a range. `scale` turns a value into a place and back.
export function slider({label, hint = "", min, max, step, origin = min, thumbs = 1, scale, text}, change) {
  const [placeOf, valueAt] = scale ?? [(value) => value, (place) => place];
  const names = thumbs > 1 ? [`${label} from`, `${label} to`] : [label];
  const limits = {min: placeOf(min), max: placeOf(max), step};
  const inputs = names.map((ariaLabel) => element("input", {type: "range", ariaLabel, ...limits}));
  const rail = element("div", {className: "rail"}, ...inputs), output = element("output");
  let values = [];

  function show(...given) {
    values = given;
    inputs.forEach((input, n) => Object.assign(input, {value: placeOf(values[n]), ariaValueText: values[n]}));
    const ends = (thumbs > 1 ? values : [origin, ...values]).map(placeOf).sort((a, b) => a - b);
    const [from, to] = ends.map((place) => 100 * (place - limits.min) / (limits.max - limits.min));
    rail.style.setProperty("--from", `${from}%`);
    rail.style.setProperty("--to", `${to}%`);
    output.value = text(...values);
  }

  inputs.forEach((input, n) => {
    const gesture = gesturesOf(input);
    input.addEventListener("input", () => {
      const place = input.value;
      show(...values.with(n, valueAt(input.valueAsNumber)));
      input.value = place;  // A key's step may be too small to change a rounded value.
      change(thumbs > 1 ? values : values[0], gesture());
    });
  });
  const className = thumbs > 1 ? "slider range" : "slider";
  return {show, node: element("div", {className, title: hint}, element("span", {}, label), rail, output)};
}

const PLANE = `<svg viewBox="-1.3 -1.3 2.6 2.6"><path d="M-9 0H9M0 -9V9"/><circle r="1"/><circle class="dot" r="0.115"/></svg>`;

// A pad for a complex number. A drag moves the dot from where it is, and finely with Shift.
export function pad(name, change) {
  const plane = element("div", {
    className: "plane", tabIndex: 0, role: "application", innerHTML: PLANE,
    ariaLabel: `The parameter ${name}. Arrows move it.`, title: "Drag; hold Shift for fine steps",
  });
  const field = element("input", {type: "text", maxLength: 100, spellcheck: false});
  const dot = plane.querySelector(".dot"), gesture = gesturesOf(plane);
  let value = [0, 0], unit = 1, last = null;

  function show(given) {
    value = given;
    if (!last) unit = 2 ** Math.ceil(Math.log2(Math.max(1, ...value.map((part) => Math.abs(part) / 1.2))));
    dot.setAttribute("cx", value[0] / unit);
    dot.setAttribute("cy", -value[1] / unit);
    if (document.activeElement !== field) field.value = complexText(value, 6);
  }

  function nudge(re, im, isFine) {
    const digits = isFine ? 4 : 3, size = isFine ? unit / 20 : unit;
    show([value[0] + re * size, value[1] + im * size].map((part) => Number(part.toFixed(digits))));
    change(value, gesture());
  }

  plane.addEventListener("pointerdown", (event) => {
    plane.setPointerCapture(event.pointerId);
    last = event;
  });
  plane.addEventListener("pointermove", (event) => {
    if (!last) return;
    const pixel = 2.6 / plane.clientHeight;
    nudge((event.clientX - last.clientX) * pixel, (last.clientY - event.clientY) * pixel, event.shiftKey);
    last = event;
  });
  plane.addEventListener("lostpointercapture", () => {
    last = null;
    show(value);
  });
  plane.addEventListener("keydown", (event) => {
    const way = {ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1]}[event.key];
    if (!way) return;
    event.preventDefault();
    nudge(way[0] * 0.02, way[1] * 0.02, event.shiftKey);
  });
  field.addEventListener("change", () => change(field.value, null));
  field.addEventListener("blur", () => show(value));
  return {show, node: element("div", {className: "pad"}, plane, element("label", {}, `${name} =`, field))};
}
