// The objects on the map and in their lists. `changed(object)` is called when one is picked, with it if it is to be found.
const UNITS = { m: "m", m2: "m²", m3: "m³", deg: "°", kwp: "kWp" }; // by the end of a field's name
const MOST_OUTLINES = 4000; // in view; more would be a grey mesh, and slow

async function openObjects(layer, names, changed) {
  const objects = JSON.parse(new TextDecoder().decode((await unpack(layer.arrays)).json)); // the largest first
  for (const object of objects) {
    const box = (object.box = [Infinity, Infinity, -Infinity, -Infinity]);
    object.path = new Path2D();
    for (const ring of object.rings) {
      for (let at = 0, x = 0, y = 0; at < ring.length; at += 2) {
        [x, y] = [x + ring[at] / layer.steps, y + ring[at + 1] / layer.steps];
        object.path[at ? "lineTo" : "moveTo"](x, y);
        box.splice(0, 4, Math.min(box[0], x), Math.min(box[1], y), Math.max(box[2], x), Math.max(box[3], y));
      }
      object.path.closePath();
    }
  }
  const made = (tag, textContent, more) => Object.assign(document.createElement(tag), { textContent }, more);
  const among = (labels, [left, top], [right, bottom]) =>
    objects.filter(({ box, figures }) =>
      box[0] <= right && box[2] >= left && box[1] <= bottom && box[3] >= top && labels.includes(`${figures.label_id}`));
  const tester = document.createElement("canvas").getContext("2d");
  let picked;

  // The name and the text of a field: "height_m" and 3.5 are "height" and "3.5 m".
  function spelled(field, value) {
    const words = field.split("_"), unit = UNITS[words.at(-1)];
    const number = typeof value === "number" && words.at(-1) !== "id" ? value.toLocaleString("en") : value;
    if (unit && words.length > 1) words.pop();
    return [words.join(" "), unit ? `${number}${unit === "°" ? "" : " "}${unit}` : number];
  }

  function pick(object, find) {
    picked = object;
    element("picked").hidden = !object;
    if (object) {
      const { id, label_id, ...figures } = object.figures;
      element("picked").querySelector("bdi").textContent = `${names[label_id]} ${id}`;
      const rows = Object.entries(figures).map((figure) => spelled(...figure));
      element("picked").querySelector("dl").replaceChildren(...rows.flatMap(([name, text]) => [made("dt", name), made("dd", text)]));
    }
    changed(find && object);
  }

  element("picked").querySelector("button").onclick = () => pick(null);
  for (const list of each("details[data-label]")) {
    list.ontoggle = () => {
      const own = list.open ? objects.filter(({ figures }) => figures.label_id === +list.dataset.label) : [];
      list.lastElementChild.replaceChildren();
      for (const object of own) {
        const sizes = ["area_m2", "height_m"].filter((field) => field in object.figures);
        const text = [object.figures.id, ...sizes.map((field) => spelled(field, object.figures[field])[1])].join(" · ");
        list.lastElementChild.append(made("button", text, { onclick: () => pick(object, true) }));
      }
    };
  }

  return {
    pickAt(place, labels) {
      pick(among(labels, place, place).findLast(({ path }) => tester.isPointInPath(path, ...place, "evenodd")));
    },
    draw(context, view, labels) {
      const [left, top] = view.onScreen(0, 0), size = view.onScreen(1, 0)[0] - left;
      const seen = among(labels, view.place(0, 0), view.place(context.canvas.clientWidth, context.canvas.clientHeight));
      context.transform(size, 0, 0, size, left, top);
      const stroke = (chosen, strokeStyle, width) => {
        Object.assign(context, { strokeStyle, lineWidth: width / size, lineJoin: "round" });
        for (const { path } of chosen) context.stroke(path);
      };
      if (seen.length <= MOST_OUTLINES) stroke(seen, "#0009", 0.8);
      if (picked) for (const [colour, width] of [["black", 5], ["white", 2.5]]) stroke([picked], colour, width);
    },
  };
}
