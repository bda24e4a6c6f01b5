const data = JSON.parse(element("data").textContent);
const controls = element("controls");
const RAMP = [[50, 0, 50], [120, 10, 70], [215, 48, 39], [253, 184, 90], [214, 232, 244]]; // doubt stands out
const VERDICTS = [[150, 150, 150], [70, 150, 200], [226, 50, 40]]; // not scored, right, wrong
const VEIL = 110; // the opacity, of 255, of "none of them", under which the cloud's own colours should show

function rampColour(percent) {
  const place = (percent / 100) * (RAMP.length - 1), step = Math.min(Math.floor(place), RAMP.length - 2);
  return RAMP[step].map((value, channel) => value + (RAMP[step + 1][channel] - value) * (place - step));
}

// The field that gives each layer its colour, the colours, and the fields that can be unticked in it.
const LAYERS = {
  labels: ["label", data.colours.map((colour, number) => (number ? colour : [...colour, VEIL])), ["label"]],
  confidence: ["percent", Array.from({ length: 101 }, (_, percent) => rampColour(percent)), ["label"]],
  errors: ["verdict", VERDICTS, ["label", "reference", "verdict"]],
};

// A function from pixels or points to their RGBA in this layer. `ticked` lists the values to show of some fields.
// Pixels outside the cloud have a percent over 100.
function painter(layer, ticked) {
  const [field, colours] = LAYERS[layer];
  const table = new Uint32Array(Uint8Array.from(colours.flatMap(([r, g, b, a = 255]) => [r, g, b, a])).buffer);
  return (arrays) => {
    const { percent, [field]: values } = arrays, painted = new Uint32Array(percent.length);
    for (let at = 0; at < painted.length; at++) if (percent[at] <= 100) painted[at] = table[values[at]];
    for (const [name, numbers] of ticked) {
      const shown = new Uint8Array(65536), tested = arrays[name];
      for (const number of numbers) shown[number] = 1;
      for (let at = 0; at < painted.length; at++) if (!shown[tested[at]]) painted[at] = 0;
    }
    return new Uint8ClampedArray(painted.buffer);
  };
}

function describe({ label, percent, reference }, at) {
  if (!(percent[at] <= 100)) return [];
  const parts = [data.names[label[at]], `confidence ${(percent[at] / 100).toFixed(2)}`];
  return reference ? [...parts, `reference: ${data.references[reference[at]]}`] : parts;
}

const openers = {
  map: async (canvas) => openMap(canvas, data.map, await unpack(data.map.arrays), describe),
  scene: async (canvas) => openScene(canvas, data.sample, await unpack(data.sample.arrays), update),
};
const views = {};
let current, paint, painted;

const tickedLabels = () => new FormData(controls).getAll("label");
const objects = data.objects && (await openObjects(data.objects, data.names, showPicked));

async function showPicked(sought) {
  if (sought) controls.elements.view.value = "map";
  await update();
  if (!sought) return;
  const [left, top, right, bottom] = sought.box, span = Math.max(right - left, bottom - top) * data.map.pixel;
  (await views.map).goTo((left + right) / 2, (top + bottom) / 2, Math.max(60, 2 * span));
  element("map").scrollIntoView({ block: "nearest" });
}

async function open(name) {
  const view = await openers[name](element(name));
  if (name === "map" && objects) view.click = (x, y) => objects.pickAt(view.place(x, y), tickedLabels());
  listen(element(name), view);
  view.fit();
  return view;
}

async function update() {
  const form = new FormData(controls);
  const [name, layer] = [form.get("view"), form.get("layer")];
  const ticked = LAYERS[layer][2].map((field) => [field, form.getAll(field)]), wanted = JSON.stringify([layer, ticked]);
  if (painted !== wanted) [painted, paint] = [wanted, painter(layer, ticked)];
  const opacity = +controls.querySelector(`[data-layer=${layer}] [name=opacity]`).value;
  for (const part of each("[data-view]")) part.hidden = part.dataset.view !== name;
  for (const part of each("[data-layer]")) part.hidden = part.dataset.layer !== layer;
  element("readout").textContent = element("notice").textContent = "";
  const chosen = () => controls.elements.view.value === name; // another may have been, while this one opened
  current = null;
  try {
    const view = await (views[name] ??= open(name));
    const marks = (context) => objects?.draw(context, view, tickedLabels());
    if (chosen()) (current = view).show({ paint, base: form.get("base"), opacity, marks });
  } catch (error) {
    if (chosen()) element("notice").textContent = `This view cannot be shown: ${error.message}.`;
  }
}

document.oninput = update;
for (const button of each("#controls h3 button")) {
  button.onclick = () => {
    for (const box of each(`input[name=${button.value}]`)) box.checked = button.name === "all";
    update();
  };
}
element("closer").onclick = () => current?.zoom(1.6);
element("further").onclick = () => current?.zoom(1 / 1.6);
element("fit").onclick = () => current?.fit();
document.querySelector(".ramp").style.background = `linear-gradient(to right, ${RAMP.map((colour) => `rgb(${colour})`)})`;
for (const box of each("[name=verdict]")) box.nextElementSibling.style.background = `rgb(${VERDICTS[box.value]})`;
for (const box of each(".scroll")) {
  const mark = () => box.classList.toggle("wider", box.scrollWidth > box.clientWidth);
  new ResizeObserver(() => requestAnimationFrame(mark)).observe(box);
}
await update();
requestAnimationFrame(() => (document.body.dataset.ready = "yes"));
