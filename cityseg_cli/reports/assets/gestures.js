// Mouse, touch and keys, for a view with drag(dx, dy, sideways) and zoom(factor, x, y). Positions are CSS pixels.
// The page must still scroll: the wheel zooms only after a click or with Ctrl, and one finger moving up or down is the page's.
function listen(canvas, view, pageScrolls = true) {
  const pointers = new Map();
  let clicked = false, pressed;
  canvas.addEventListener("pointerleave", () => (clicked = false));
  canvas.addEventListener("touchmove", (event) => event.touches.length > 1 && event.cancelable && event.preventDefault());
  canvas.onpointerdown = (event) => {
    [clicked, pressed] = [true, [event.offsetX, event.offsetY]];
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
    view.point?.(event.offsetX, event.offsetY);
  };
  canvas.onpointerup = canvas.onpointercancel = (event) => pointers.delete(event.pointerId);
  canvas.onpointermove = (event) => {
    const { pointerId, offsetX: x, offsetY: y } = event;
    if (!pointers.has(pointerId)) return view.point?.(x, y);
    const [lastX, lastY] = pointers.get(pointerId);
    const other = [...pointers].find(([id]) => id !== pointerId)?.[1];
    pointers.set(pointerId, [x, y]);
    if (!other) return view.drag(x - lastX, y - lastY, event.shiftKey || event.buttons > 1);
    const span = (x, y) => Math.max(1, Math.hypot(x - other[0], y - other[1]));
    view.drag((x - lastX) / 2, (y - lastY) / 2, true);
    view.zoom(span(x, y) / span(lastX, lastY), (x + other[0]) / 2, (y + other[1]) / 2);
  };
  canvas.onwheel = (event) => {
    if (pageScrolls && !clicked && !event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    view.zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), event.offsetX, event.offsetY);
  };
  canvas.onclick = canvas.onauxclick = (event) => {
    const { offsetX: x, offsetY: y } = event;
    if (pressed && Math.hypot(x - pressed[0], y - pressed[1]) < 5) view.click?.(x, y, event); // and not a drag
  };
  canvas.ondblclick = (event) => view.zoom(2, event.offsetX, event.offsetY);
  canvas.oncontextmenu = (event) => event.preventDefault();
  canvas.onkeydown = (event) => {
    const step = { ArrowLeft: [40, 0], ArrowRight: [-40, 0], ArrowUp: [0, 40], ArrowDown: [0, -40] }[event.key];
    const factor = { "+": 1.5, "=": 1.5, "-": 1 / 1.5 }[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey || !(step || factor)) return;
    event.preventDefault();
    step ? view.drag(...step, event.shiftKey) : view.zoom(factor);
  };
  new ResizeObserver(view.draw).observe(canvas);
}

// A function that draws at most once a frame, on a canvas with as many pixels as the screen gives it.
function framed(canvas, draw) {
  let waiting = false;
  return () => {
    if (waiting) return;
    waiting = true;
    requestAnimationFrame(() => {
      waiting = false;
      if (!canvas.clientWidth) return;
      const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));
      if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
      draw();
    });
  };
}

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const element = (id) => document.getElementById(id);
const each = (selector) => [...document.querySelectorAll(selector)];

const WIDE = new Set(["label", "reference", "position"]); // arrays of 16 bits; the others have 8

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
