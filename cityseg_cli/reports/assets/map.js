// The view from above. `cells` has arrays with a value for each pixel, row by row from the north-west.
// `describe(cells, at)` lists what to say of a pixel. A look's `marks(context)` draws on top, in CSS pixels.
async function openMap(canvas, map, cells, describe) {
  const { width, height, pixel } = map;
  const context = canvas.getContext("2d");
  const overlay = Object.assign(document.createElement("canvas"), { width, height });
  const bases = {};
  for (const name of map.bases) {
    bases[name] = Object.assign(new Image(), { src: map.images[name] });
    await bases[name].decode();
  }
  let look, centre, magnification;
  const scale = () => magnification * Math.min((canvas.clientWidth - 24) / width, (canvas.clientHeight - 24) / height);
  const place = (x, y) => [
    centre[0] + (x - canvas.clientWidth / 2) / scale(),
    centre[1] + (y - canvas.clientHeight / 2) / scale(),
  ];

  function drawScaleBar() {
    const longest = (150 * pixel) / scale();
    const power = 10 ** Math.floor(Math.log10(longest));
    const metres = power * ([5, 2].find((step) => step * power <= longest) ?? 1);
    const bar = element("scale").firstElementChild;
    // In shares of the stage, so that it shrinks as the drawing does when a printer gives the stage another size.
    const length = (100 * metres * scale()) / pixel;
    bar.style.width = `min(${length / canvas.clientWidth}cqw, ${length / canvas.clientHeight}cqh)`;
    bar.textContent = metres >= 1000 ? `${metres / 1000} km` : `${+metres.toPrecision(1)} m`;
  }

  const view = {
    bases,
    place,
    onScreen: (column, row) => [
      (column - centre[0]) * scale() + canvas.clientWidth / 2,
      (row - centre[1]) * scale() + canvas.clientHeight / 2,
    ],
    goTo(column, row, metres) {
      const fitting = Math.min(canvas.clientWidth, canvas.clientHeight) / (metres / pixel);
      [centre, magnification] = [[column, row], Math.max(1, (magnification * fitting) / scale())];
      view.draw();
    },
    draw: framed(canvas, () => {
      const [left, top] = place(0, 0);
      const size = scale() * devicePixelRatio;
      context.reset();
      context.setTransform(size, 0, 0, size, -left * size, -top * size);
      context.imageSmoothingQuality = "high";
      context.drawImage(bases[look.base], 0, 0);
      context.imageSmoothingEnabled = size < 3;
      context.globalAlpha = look.opacity;
      context.drawImage(overlay, 0, 0);
      context.globalAlpha = 1;
      context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
      look.marks?.(context);
      element("north").style.rotate = "";
      drawScaleBar();
    }),
    show(next, last = look) {
      if (next.paint !== last?.paint) {
        overlay.getContext("2d").putImageData(new ImageData(next.paint(cells), width, height), 0, 0);
      }
      look = next;
      view.draw();
    },
    fit() {
      [centre, magnification] = [[width / 2, height / 2], 1];
      view.draw();
    },
    drag(dx, dy) {
      centre = [clamp(centre[0] - dx / scale(), 0, width), clamp(centre[1] - dy / scale(), 0, height)];
      view.draw();
    },
    zoom(factor, x = canvas.clientWidth / 2, y = canvas.clientHeight / 2) {
      const before = place(x, y);
      magnification = clamp(magnification * factor, 0.5, Math.max(1, (40 * magnification) / scale()));
      const after = place(x, y);
      view.drag((after[0] - before[0]) * scale(), (after[1] - before[1]) * scale());
    },
    point(x, y) {
      const [column, row] = place(x, y);
      const parts = [`X ${((map.west + column * pixel) / map.unit).toFixed(1)}`];
      parts.push(`Y ${((map.north - row * pixel) / map.unit).toFixed(1)}`);
      const at = Math.floor(row) * width + Math.floor(column);
      if (column >= 0 && column < width && row >= 0 && row < height) parts.unshift(...describe(cells, at));
      element("readout").textContent = parts.join(" · ");
    },
  };
  canvas.oncontextrestored = overlay.oncontextrestored = () => view.show(look, null);
  canvas.onpointerleave = (event) => {
    if (event.pointerType === "mouse" && !canvas.hidden) element("readout").textContent = "";
  };
  return view;
}
