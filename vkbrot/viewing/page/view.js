// A view's geometry, as the recipe has it. Places are in pixels from the frame's middle, and
// `side` is the frame's shorter side.

// Turns a step in the plane into one on the screen. It is a reflection, so it also turns it back.
function reflected([a, b], degrees) {
  const cos = Math.cos(degrees * Math.PI / 180), sin = Math.sin(degrees * Math.PI / 180);
  return [cos * a + sin * b, sin * a - cos * b];
}

export function placeOf(point, view, side) {
  const step = point.map((part, n) => (part - view.center[n]) * side / view.span);
  return reflected(step, view.rotate);
}

// Gives the view after the picture at `from` is moved to `to`, and scaled and turned about it.
export function moved(view, side, spans, {from = [0, 0], to = from, scale = 1, turn = 0}) {
  const span = Math.min(Math.max(view.span / scale, spans[0]), Math.max(spans[1], view.span));
  const rotate = ((view.rotate + turn) % 360 + 360) % 360;
  const before = reflected(from, view.rotate), after = reflected(to, rotate);
  const center = view.center.map((part, n) => part + (before[n] * view.span - after[n] * span) / side);
  return {center, span, rotate};
}

export function complexText([re, im], digits) {
  const text = (part) => String(Number(part.toFixed(Math.min(Math.max(digits, 0), 17))));
  return Number(text(im)) ? `${text(re)}${im < 0 ? "" : "+"}${text(im)}i` : text(re);
}

export function placeText({center, span}) {
  const point = complexText(center, 3 - Math.floor(Math.log10(span)));
  return `centre ${point}    span ${span < 1e-3 ? span.toExponential(2) : Number(span.toPrecision(3))}`;
}
