// Names written along their curves. The browser knows the pixels, so this costs the server nothing.
const CELL = 2; // pixels: the grid on which ink is looked up
const LABEL_HEIGHT = 14; // pixels
const STEEPEST = 0.7; // radians: text along a steeper curve is hard to read

// The pixels of each visible line and rule of a plot, by name. Markers go by the name "".
function strokesOf(plot) {
  const { left, right, top, bottom } = plot.frame.bbox;
  return plot.model.renderers.filter((one) => one.visible).flatMap((one) => {
    const { x = [], y = [], size } = one.data_source.data;
    const across = Array.from(x, (value) => plot.frame.x_scale.compute(value));
    const up = Array.from(y, (value) => plot.frame.y_scales.get(one.y_range_name).compute(value));
    const stroke = (points, more) => ({ name: one.name, points, radius: 1, ...more });
    const rule = (...ends) => stroke(ends, { isRule: true });
    const points = across.map((at, i) => [at, up[i]]);
    if (one.glyph.type === "Line") return [stroke(points)];
    if (one.glyph.type === "VSpan") return across.map((at) => rule([at, bottom], [at, top]));
    if (one.glyph.type === "HSpan") return up.map((at) => rule([left, at], [right, at]));
    if (one.glyph.type !== "Scatter") return [];
    const radius = (i) => (size?.[i] ?? one.glyph.size.value) / 2;
    return points.map((at, i) => stroke([at, at], { name: "", radius: radius(i) }));
  });
}

// Points at most a cell apart along the part of a polyline that is in the frame.
function traced(points, frame) {
  const path = [];
  for (let i = 1; i < points.length; i++) {
    const [[x0, y0], [x1, y1]] = [points[i - 1], points[i]];
    const steps = Math.min(Math.ceil(Math.hypot(x1 - x0, y1 - y0) / CELL) || 1, 2000);
    for (let step = 0; step < steps; step++) {
      const [x, y] = [x0 + ((x1 - x0) * step) / steps, y0 + ((y1 - y0) * step) / steps];
      if (frame.contains(x, y)) path.push([x, y]);
    }
  }
  return path;
}

const cellAt = (x, y) => Math.round(x / CELL) * 65536 + Math.round(y / CELL);

function* pointsOfBox({ x, y, angle }, width, height) {
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  for (let along = -width / 2; along <= width / 2; along += CELL)
    for (let off = -height / 2; off <= height / 2; off += CELL)
      yield [x + along * cos - off * sin, y + along * sin + off * cos];
}

// Places on both sides of a stroke, from its end backwards, turned to follow it.
function* placesBeside({ path, isRule }, width) {
  const apart = (one, other) => Math.hypot(one[0] - other[0], one[1] - other[1]);
  let tried = [Infinity, 0];
  for (let end = path.length - 1; end > 0; end--) {
    if (Math.abs(path[end][0] - tried[0]) < 8 && (!isRule || apart(path[end], tried) < 8)) continue;
    tried = path[end];
    const start = path.findLast((at, i) => i < end && apart(at, tried) >= width);
    if (!start) return;
    const angle = Math.atan((tried[1] - start[1]) / (tried[0] - start[0]));
    if (!isRule && Math.abs(angle) > STEEPEST) continue;
    for (const off of [-11, 11, -15, 15]) {
      const x = (start[0] + tried[0]) / 2 - off * Math.sin(angle);
      yield { x, y: (start[1] + tried[1]) / 2 + off * Math.cos(angle), angle, off };
    }
  }
}

// The free place with the least of other ink near it, so that it is plain whose name it is.
function bestPlace(stroke, width, ink, frame) {
  let best;
  search: for (const place of placesBeside(stroke, width)) {
    for (const [x, y] of pointsOfBox(place, width + 6, LABEL_HEIGHT))
      if (!frame.contains(x, y) || ink.has(cellAt(x, y))) continue search;
    place.cost = Math.abs(place.off) - 11;
    for (const at of pointsOfBox(place, width + 6, 3 * LABEL_HEIGHT))
      place.cost += (ink.get(cellAt(...at)) ?? stroke) !== stroke;
    if (!best || place.cost < best.cost) best = place;
    if (!best.cost) break;
  }
  return best;
}

// Write each legend entry's name along its line in `layer`, and return the names that found room.
function labelCurves(plot, layer, entries) {
  layer.replaceChildren();
  if (!entries.length) return [];
  const frame = plot.frame.bbox, strokes = strokesOf(plot), ink = new Map();
  const [origin, corner] = [plot.el, layer].map((one) => one.getBoundingClientRect());
  for (const stroke of strokes) {
    stroke.path = traced(stroke.points, frame);
    for (const [x, y] of stroke.path)
      for (const at of pointsOfBox({ x, y, angle: 0 }, 2 * stroke.radius, 2 * stroke.radius))
        ink.set(cellAt(...at), stroke);
  }
  return entries.flatMap(([, colour, name]) => {
    const stroke = strokes.find((one) => one.name === name);
    if (!stroke) return [];
    const label = add(layer, "span", { textContent: name }), width = label.offsetWidth;
    const place = bestPlace(stroke, width, ink, frame);
    if (!place) return label.remove(), [];
    for (const at of pointsOfBox(place, width + 6, LABEL_HEIGHT)) ink.set(cellAt(...at), stroke);
    Object.assign(label.style, {
      left: `${origin.left - corner.left + place.x}px`,
      top: `${origin.top - corner.top + place.y}px`,
      transform: `translate(-50%, -50%) rotate(${place.angle}rad)`,
      color: `color-mix(in srgb, ${colour} 72%, currentColor)`, // towards the theme's own text
    });
    return [name];
  });
}
