const data = JSON.parse(element("data").textContent), map = data.map;
const controls = element("controls"), canvas = element("map"), fields = controls.elements;
const HIT = 9, STILL = 5; // CSS pixels: the reach of a marker, and of a double click
// Classes are numbers into `state.classes`, which only grows. 0 is outside the cloud.
const cells = { before: (await unpack(data.before)).label };
const view = await openMap(canvas, map, cells, describe);
const questions = openQuestions(view, map, ({ label, at, rings }, yes) => add(yes ? label : `not ${label}`, at, rings));
let state, paints, chosen = "", corners = [], pending = [], pointer, pointed, glancing = false;

const nameOf = (number) => state.classes[number].name;
const colourOf = (name) => css(state.classes.find((each) => each.name === name)?.colour ?? [255, 255, 255]);
const area = (metres) => `${Math.round(metres).toLocaleString("en")} m²`;
const distance = (one, other) => Math.hypot(one[0] - other[0], one[1] - other[1]);
const visit = (place) => view.goTo(...frameOf(place, map.pixel).map((value, index) => (index < 2 ? value : Math.max(1.5 * value, 50))));

function describe({ before, after }, at) {
  if (!after?.[at]) return [];
  return before[at] === after[at] ? [nameOf(after[at])] : [nameOf(after[at]), `was ${nameOf(before[at])}`];
}

function marks(context) {
  if (glancing) return;
  for (const example of [...state.examples, ...pending]) {
    drawExample(context, view.onScreen, example, colourOf(example.name), example === pointed ? 10 : 6);
  }
  for (const place of questions.places) drawQuestion(context, view.onScreen, place);
  if (!corners.length) return;
  trace(context, [pointer ? [...corners, view.place(...pointer)] : corners], view.onScreen, false);
  stroke(context, "white");
  circle(context, view.onScreen(...corners[0]), HIT - 3);
  stroke(context, "white");
}

function show() {
  const layer = glancing ? "colour" : fields.layer.value;
  const opacity = { colour: 0, changes: 0.85 }[layer] ?? +fields.opacity.value;
  view.show({ paint: paints[layer] ?? paints.after, base: map.bases[0], opacity, marks });
  const how = fields.tool.value === "point" ? "Click on it, or Shift+click where it is not." : "Click its corners, then press Enter.";
  element("advice").replaceChildren(...(chosen ? [make("b", {}, make("bdi", {}, chosen)), `: ${how}`] : ["Find a mistake on the map, and choose what it should be."]));
}

function listLabels() {
  const rows = state.classes.filter((each) => each.listed).sort((a, b) => b.before - a.before); // by what never changes, so that keys stay
  if (chosen && !rows.some(({ name }) => name === chosen)) rows.push({ name: chosen, area: 0, before: 0 });
  const row = ({ name, area: now, before }, index) => {
    const gain = Math.round(now - before), change = gain && before ? ` (${gain > 0 ? "+" : "−"}${Math.abs(gain).toLocaleString("en")})` : "";
    const parts = [make("kbd", {}, index < 9 ? `${index + 1}` : ""), swatch(name), make("bdi", { title: name }, name), make("small", {}, area(now) + change)];
    return make("li", {}, make("button", { type: "button", value: name, ariaPressed: name === chosen, onclick: () => choose(name) }, ...parts));
  };
  element("labels").replaceChildren(...rows.map(row));
}

function swatch(name) {
  const made = make("i", { className: "swatch" });
  made.style.background = colourOf(name);
  return made;
}

function listExamples() {
  const row = (example) => {
    const point = (at) => () => ((pointed = at), view.draw());
    const words = [swatch(example.name), make("bdi", {}, example.label), make("small", { className: example.problem && "problem" }, example.problem || (example.rings ? "outline" : ""))];
    return make(
      "li",
      { onpointerenter: point(example), onpointerleave: point(null) },
      make("button", { type: "button", title: "Go there", onclick: () => visit(example) }, ...words),
      make("button", { type: "button", title: "Remove", ariaLabel: "Remove", onclick: () => change("remove", { key: example.key }) }, "×"),
    );
  };
  element("examples").replaceChildren(...state.examples.map(row).reverse());
  element("count").textContent = state.examples.length || "";
  element("undo").disabled = !state.undo;
  element("redo").disabled = !state.redo;
}

// The largest moves from one class to another.
function moves(earlier, later) {
  const counts = new Map();
  for (let at = 0; at < later.length; at++) {
    if (earlier[at] === later[at]) continue;
    const pair = earlier[at] * 65536 + later[at];
    counts.set(pair, (counts.get(pair) ?? 0) + map.pixel ** 2);
  }
  const largest = [...counts].sort((a, b) => b[1] - a[1]).filter(([, metres]) => metres >= 0.5).slice(0, 3);
  return largest.map(([pair, metres]) => `${nameOf(pair >>> 16)} → ${nameOf(pair & 65535)} ${area(metres)}`).join(" · ");
}

async function adopt(next) {
  const earlier = cells.after, after = (await unpack(next.after)).label, colours = next.classes.map(({ colour }) => colour);
  [state, cells.after] = [next, after];
  paints = {
    before: () => painted(cells.before, colours),
    after: () => painted(after, colours),
    changes: () => painted(after, colours, cells.before),
  };
  if (earlier) tell(moves(earlier, after) || "Saved. The map stays as it was.");
  if (earlier && fields.layer.value === "before") fields.layer.value = "after";
  listExamples();
}

function change(action, request, marker) {
  pending.push(...(marker ? [marker] : []));
  view.draw();
  return inTurn(async () => {
    const next = await call(action, request);
    pending = pending.filter((each) => each !== marker);
    if (next) await adopt(next);
    listLabels();
    show();
    if (pointer) view.point(...pointer);
  });
}

const add = (label, at, rings, replacing) => change("add", { label, at, rings, replacing }, { name: label, at, rings });

function choose(name) {
  chosen = name;
  listLabels();
  element("labels").querySelector("[aria-pressed=true]")?.scrollIntoView({ block: "nearest" });
  show();
}

// Whether what was typed, if anything, is a label.
async function chooseTyped(find) {
  const typed = element("word").value.trim(), word = typed && (await inTurn(() => call("word", { label: typed })));
  if (typed && !word) return false;
  element("word").value = "";
  canvas.focus();
  if (word) choose(word.label);
  if (find || (word?.new && data.looks)) findCandidates();
  return true;
}

async function findCandidates() {
  if (!chosen) return tell("Choose or type the label to look for."), element("word").focus();
  if (element("find").disabled) return;
  element("find").disabled = true;
  const label = chosen, found = await call("candidates", { label }, `Looking for ${label}. The first word takes a minute or two, and you can click meanwhile`);
  element("find").disabled = false;
  if (found?.places.length) questions.ask(`Which of these are ${label}? The likeliest come first.`, found.places);
  else if (found) tell(`No more candidates for ${label}. Click on one yourself.`);
}

async function nextPlace() {
  const found = await inTurn(() => call("suggest"));
  if (!found?.places.length) return found && tell("No doubtful place is left."), questions.close();
  questions.ask(`Is this ${found.places[0].label}?`, found.places, nextPlace);
  visit(found.places[0]);
  tell("If it is something else, choose that label and click in the ring. N skips it.");
}

function finishOutline(negated) {
  if (corners.length < 3) return;
  add(negated ? `not ${chosen}` : chosen, corners[0], [corners]);
  corners = [];
}

async function clicked(event, spot) {
  if (element("word").value.trim() && !(await chooseTyped())) return;
  const at = view.place(...spot), near = (place, reach = HIT) => distance(view.onScreen(...place), spot) < reach;
  const example = state.examples.findLast((each) => near(each.at));
  if (event.button === 2) {
    const number = at[0] >= 0 && at[0] < map.width && cells.after[Math.floor(at[1]) * map.width + Math.floor(at[0])];
    if (corners.length) finishOutline(event.shiftKey);
    else if (example) change("remove", { key: example.key });
    else if (state.classes[number]?.listed) choose(nameOf(number));
  } else if (!chosen) {
    tell("First choose the label that this place should have.");
  } else if (fields.tool.value === "outline") {
    if (corners.length && (near(corners[0]) || near(corners.at(-1), STILL))) finishOutline(event.shiftKey);
    else corners.push(at);
  } else {
    const label = event.shiftKey ? `not ${chosen}` : chosen, asked = questions.places.find((place) => near(place.at, 2 * HIT));
    if (!pending.some((each) => near(each.at))) add(label, at, null, example?.key); // a double click is one example
    if (asked) questions.drop(asked);
  }
  view.draw();
}

async function save(overwrite = false) {
  if (element("save").disabled) return;
  element("save").disabled = true;
  await turn;
  const saved = await call("save", { overwrite }, "Labelling every point");
  element("save").disabled = false;
  if (!saved) return;
  const dialog = element(saved.command ? "saved" : "replacing");
  dialog.querySelector("pre").textContent = saved.files.join("\n");
  element("command").textContent = saved.command ?? "";
  dialog.returnValue = "";
  dialog.showModal();
}

const toggle = (field, one, other) => () => ((fields[field].value = fields[field].value === one ? other : one), (corners = []), show());
const KEYS = {
  b: toggle("layer", "before", "after"),
  c: toggle("layer", "colour", "after"),
  d: toggle("layer", "changes", "after"),
  o: toggle("tool", "outline", "point"),
  l: () => element("word").focus(),
  f: findCandidates,
  n: nextPlace,
  s: () => save(),
  y: () => questions.reply(questions.places[0], true),
  x: () => questions.reply(questions.places[0], false),
  z: (event) => (corners.length ? corners.pop() : change(event.shiftKey ? "redo" : "undo")),
  " ": () => ((glancing = true), show()),
  "?": () => element("keys").showModal(),
  enter: (event) => finishOutline(event.shiftKey),
  backspace: () => corners.pop(),
  escape: () => (corners.length ? (corners = []) : questions.close()),
};

document.onkeydown = (event) => {
  const key = event.key?.toLowerCase(), command = event.ctrlKey || event.metaKey;
  if (event.target === element("word")) {
    if (key === "enter" && !event.isComposing) event.preventDefault(), chooseTyped();
    return key === "escape" ? canvas.focus() : undefined;
  }
  const presses = event.target.matches("button") && [" ", "enter"].includes(key);
  if (document.querySelector("dialog[open]") || presses || event.altKey || (command && key !== "z")) return;
  const digit = /^[1-9]$/.test(key) && element("labels").children[key - 1];
  if (!digit && !KEYS[key]) return;
  event.preventDefault();
  if (!event.repeat) digit ? digit.firstChild.click() : KEYS[key](event);
  view.draw();
};
document.onkeyup = (event) => event.key === " " && ((glancing = false), show());
// After a click with the mouse, the keys are the map's again.
document.onclick = (event) => event.detail && !event.target.closest("dialog, #word") && canvas.focus({ preventScroll: true });
document.oninput = ({ target }) => (target.name === "tool" && (corners = []), show());
controls.onsubmit = (event) => event.preventDefault();
element("word").oninput = ({ inputType = "insertReplacementText" }) => inputType === "insertReplacementText" && chooseTyped(); // from the list

view.click = (x, y, event) => event.button !== 1 && clicked(event, [x, y]);
canvas.addEventListener("pointermove", (event) => {
  pointer = [event.offsetX, event.offsetY];
  if (corners.length) view.draw();
});

const BUTTONS = {
  closer: () => view.zoom(1.6),
  further: () => view.zoom(1 / 1.6),
  fit: view.fit,
  find: () => chooseTyped(true),
  next: nextPlace,
  undo: () => change("undo"),
  redo: () => change("redo"),
  save: () => save(),
  help: KEYS["?"],
  copy: () => navigator.clipboard.writeText(element("command").textContent).then(() => (element("copy").textContent = "Copied")),
};
for (const [id, action] of Object.entries(BUTTONS)) element(id).onclick = action;
element("replacing").onclose = () => element("replacing").returnValue === "yes" && save(true);

await adopt(data.state);
listLabels();
show();
view.fit();
listen(canvas, view, false);
canvas.ondblclick = null;
canvas.focus();
requestAnimationFrame(() => (document.body.dataset.ready = "yes"));
