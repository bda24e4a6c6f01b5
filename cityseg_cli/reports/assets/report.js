const data = JSON.parse(element("data").textContent);
const controls = element("controls");
const RAMP = [[50, 0, 50], [120, 10, 70], [215, 48, 39], [253, 184, 90], [214, 232, 244]]; // doubt stands out
const VERDICTS = [null, [70, 150, 200], [226, 50, 40]]; // not scored, right, wrong
const WIDE = new Set(["label", "position"]); // arrays of 16 bits; the others have 8

async function unpack(packed) {
  const arrays = {};
  for (const [name, text] of Object.entries(packed)) {
    const letters = atob(text);
    const bytes = new Uint8Array(letters.length).map((_, at) => letters.charCodeAt(at));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
    arrays[name] = new (WIDE.has(name) ? Uint16Array : Uint8Array)(await new Response(stream).arrayBuffer());
  }
  return arrays;
}

function rampColour(percent) {
  const place = (percent / 100) * (RAMP.length - 1), step = Math.min(Math.floor(place), RAMP.length - 2);
  return RAMP[step].map((value, channel) => value + (RAMP[step + 1][channel] - value) * (place - step));
}

const LAYERS = {
  labels: ["label", data.colours],
  confidence: ["percent", Array.from({ length: 101 }, (_, percent) => rampColour(percent))],
  errors: ["verdict", VERDICTS],
};

// A function from pixels or points to their RGBA in this layer. Pixels outside the cloud have a percent over 100.
function painter(layer, ticked) {
  const [field, colours] = LAYERS[layer];
  const table = new Uint32Array(Uint8Array.from(colours.flatMap((colour) => (colour ? [...colour, 255] : [0, 0, 0, 0]))).buffer);
  const shown = new Uint8Array(data.names.length);
  for (const number of ticked) shown[number] = 1;
  return ({ label, percent, [field]: values }) => {
    const painted = new Uint32Array(label.length);
    for (let at = 0; at < label.length; at++) if (shown[label[at]] && percent[at] <= 100) painted[at] = table[values[at]];
    return new Uint8ClampedArray(painted.buffer);
  };
}

const openers = {
  map: async (canvas) => openMap(canvas, data.map, await unpack(data.map.arrays), data.names),
  scene: async (canvas) => openScene(canvas, data.sample, await unpack(data.sample.arrays)),
};
const views = {};
let current, paint, painted;

async function open(name) {
  const view = await openers[name](element(name));
  listen(element(name), view);
  view.fit();
  return view;
}

async function update() {
  const form = new FormData(controls);
  const [name, layer, ticked] = [form.get("view"), form.get("layer"), form.getAll("label")];
  if (painted !== `${layer} ${ticked}`) [painted, paint] = [`${layer} ${ticked}`, painter(layer, ticked)];
  const look = { paint, base: form.get("base"), opacity: +form.get("opacity"), isolate: form.has("isolate") };
  element("map").hidden = element("scale").hidden = name !== "map";
  element("scene").hidden = element("isolating").hidden = name !== "scene";
  element("confidence-key").hidden = layer !== "confidence";
  element("errors-key").hidden = layer !== "errors";
  element("readout").textContent = name === "scene" ? "Drag to turn · Shift-drag to move · Scroll to zoom" : "";
  element("notice").textContent = "";
  try {
    current = await (views[name] ??= open(name));
    current.show(look);
  } catch (error) {
    element("notice").textContent = `This view cannot be shown: ${error.message}.`;
  }
}

function tickAll(checked) {
  for (const box of controls.querySelectorAll("[name=label]")) box.checked = checked;
  update();
}

// A check of the answer must not skip the points that got no label, so those layers begin with them ticked.
const rest = controls.querySelector("[name=label][value='0']");
let restByHand = rest?.checked;
document.oninput = ({ target }) => {
  restByHand ||= target === rest;
  if (rest && !restByHand && target.name === "layer") rest.checked = target.value !== "labels";
  update();
};
element("all").onclick = () => ((restByHand = true), tickAll(true));
element("none").onclick = () => ((restByHand = true), tickAll(false));
element("closer").onclick = () => current.zoom(1.6);
element("further").onclick = () => current.zoom(1 / 1.6);
element("fit").onclick = () => current.fit();
document.querySelector(".ramp").style.background = `linear-gradient(to right, ${RAMP.map((colour) => `rgb(${colour})`)})`;
document.querySelectorAll("#errors-key .swatch").forEach((swatch, at) => (swatch.style.background = `rgb(${VERDICTS[at + 1]})`));
await update();
requestAnimationFrame(() => (document.body.dataset.ready = "yes"));
