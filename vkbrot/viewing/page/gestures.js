// Turns the pointer, the wheel, fingers and keys into moves of the picture, as view.js takes them.

const PAUSE_MILLISECONDS = 500;  // After this, the wheel or a key starts a new gesture.
const LINE_PIXELS = 32;
const LEAST_TWIST = 8;  // In degrees. Fingers that pinch always turn a little.

const degreesOf = ([x, y]) => Math.atan2(y, x) * 180 / Math.PI;
const between = (a, b) => [b[0] - a[0], b[1] - a[1]];
const middleOf = (a, b) => [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2];

export const newGesture = () => Math.random().toString(36).slice(2);

// Gives a function that names the gesture that is going on, or a new one after a pause.
export function gestureNamer() {
  let name, lastAt = -Infinity;
  return () => {
    if (performance.now() - lastAt > PAUSE_MILLISECONDS) name = newGesture();
    lastAt = performance.now();
    return name;
  };
}

// `move` gets each step and its gesture's name, and `hold` whether the picture is being held.
export function listenForGestures(canvas, move, hold) {
  const pointers = new Map(), nameInRuns = gestureNamer();
  let drag, twist;

  function placeOf({clientX, clientY}) {
    const {left, top, width, height} = canvas.getBoundingClientRect();
    return [clientX - left - width / 2, clientY - top - height / 2];
  }

  function pinch(from, to, other) {
    const before = between(other, from), after = between(other, to);
    const turn = (degreesOf(after) - degreesOf(before) + 540) % 360 - 180;
    if (Math.abs(twist) < LEAST_TWIST) twist += turn;
    return {
      from: middleOf(from, other),
      to: middleOf(to, other),
      scale: Math.max(1, Math.hypot(...after)) / Math.max(1, Math.hypot(...before)),
      turn: Math.abs(twist) < LEAST_TWIST ? 0 : turn,
    };
  }

  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    if (!pointers.size) drag = newGesture();
    pointers.set(event.pointerId, placeOf(event));
    twist = 0;
    hold(true);
  });
  canvas.addEventListener("pointermove", (event) => {
    const from = pointers.get(event.pointerId), to = placeOf(event);
    if (!from) return;
    const other = [...pointers.values()].find((place) => place !== from);
    pointers.set(event.pointerId, to);
    if (other) move(pinch(from, to, other), drag);
    else if (event.shiftKey || event.buttons & 2) move({turn: degreesOf(to) - degreesOf(from)}, drag);
    else move({from, to}, drag);
  });
  canvas.addEventListener("lostpointercapture", (event) => {
    pointers.delete(event.pointerId);
    hold(pointers.size > 0);
  });
  canvas.addEventListener("contextmenu", (event) => event.preventDefault());
  canvas.addEventListener("dblclick", (event) => {
    move({from: placeOf(event), to: [0, 0], scale: 2}, newGesture());
  });

  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? LINE_PIXELS : 1);
    // A trackpad's pinch comes as small steps of the wheel, with Ctrl.
    const rate = event.ctrlKey && Math.abs(pixels) < 50 ? 0.01 : 0.002;
    move({from: placeOf(event), scale: Math.exp(-rate * pixels)}, pointers.size ? drag : nameInRuns());
  }, {passive: false});

  document.addEventListener("keydown", (event) => {
    const isShortcut = (event.ctrlKey && !event.altKey) || event.metaKey;  // AltGr is Ctrl with Alt.
    if (isShortcut || event.target.closest("input, textarea, select, dialog, .plane")) return;
    const step = event.shiftKey ? 4 : 40;
    const wanted = {
      "ArrowLeft": {to: [step, 0]}, "ArrowRight": {to: [-step, 0]},
      "ArrowUp": {to: [0, step]}, "ArrowDown": {to: [0, -step]},
      "+": {scale: 1.25}, "=": {scale: 1.25}, "-": {scale: 0.8},
      "[": {turn: -5}, "]": {turn: 5}, "{": {turn: -0.5}, "}": {turn: 0.5},
    }[event.key];
    if (!wanted) return;
    event.preventDefault();
    move(wanted, nameInRuns());
  });
}
