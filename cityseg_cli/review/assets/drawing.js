// Painting classes, and drawing places: {at: [column, row], rings}, in the map's pixels.
const ASKING = "#ffe600";
const css = (colour) => `rgb(${colour})`;

// The RGBA of each pixel's class. With `other`, only where that has another.
function painted(classes, colours, other) {
  const table = new Uint32Array(Uint8Array.from(colours.flatMap((colour) => [...colour, 255])).buffer);
  const pixels = new Uint32Array(classes.length);
  for (let at = 0; at < pixels.length; at++) if (classes[at] && classes[at] !== other?.[at]) pixels[at] = table[classes[at]];
  return new Uint8ClampedArray(pixels.buffer);
}

function stroke(context, colour, width = 2) {
  context.lineJoin = "round";
  for (const [strokeStyle, lineWidth] of [["#000b", width + 2], [colour, width]]) Object.assign(context, { strokeStyle, lineWidth }).stroke();
}

function trace(context, rings, onScreen, closed = true) {
  context.beginPath();
  for (const ring of rings) {
    ring.forEach((corner, index) => context[index ? "lineTo" : "moveTo"](...onScreen(...corner)));
    if (closed) context.closePath();
  }
}

function circle(context, [x, y], radius) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
}

function drawExample(context, onScreen, { at, rings, negated }, colour, radius = 6) {
  if (rings) trace(context, rings, onScreen), stroke(context, "white", 1.5);
  const [x, y] = onScreen(...at);
  circle(context, [x, y], radius);
  Object.assign(context, { fillStyle: colour }).fill();
  if (negated) context.moveTo(x - radius, y + radius), context.lineTo(x + radius, y - radius);
  stroke(context, "white");
}

function drawQuestion(context, onScreen, { at, rings }) {
  rings ? trace(context, rings, onScreen) : circle(context, onScreen(...at), 14);
  stroke(context, ASKING);
}

// The middle of a place, and the side in metres of a square that shows it in its surroundings.
function frameOf({ at, rings }, pixel) {
  const ranges = [0, 1].map((axis) => {
    const values = (rings?.[0] ?? [at]).map((corner) => corner[axis]).sort((a, b) => a - b);
    return [values[0], values.at(-1)];
  });
  return [...ranges.map(([low, high]) => (low + high) / 2), Math.max(18, ...ranges.map(([low, high]) => 1.6 * pixel * (high - low)))];
}

function thumbnail(place, picture, pixel) {
  const side = 150, canvas = make("canvas", { width: side * devicePixelRatio, height: side * devicePixelRatio });
  const context = canvas.getContext("2d"), [column, row, metres] = frameOf(place, pixel), size = (side * pixel) / metres;
  const onScreen = (x, y) => [(x - column) * size + side / 2, (y - row) * size + side / 2];
  context.scale(devicePixelRatio, devicePixelRatio);
  context.drawImage(picture, ...onScreen(0, 0), picture.width * size, picture.height * size);
  drawQuestion(context, onScreen, place);
  return canvas;
}

// Strings among the children become text, never markup.
function make(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}
