// Talking to the server, and telling the user how it went.
const token = new URLSearchParams(location.search).get("token");
let fading, turn = Promise.resolve(), waiting = 0;

function tell(text, kind = "") {
  Object.assign(element("message"), { textContent: text, className: kind });
  clearTimeout(fading);
  if (!kind) fading = setTimeout(() => (element("message").textContent = ""), 6000);
}

// The answer comes as lines of JSON: any number with `progress`, then one with `result` or `error`.
async function call(action, request = {}, doing = "") {
  let text = "";
  if (doing) tell(`${doing}…`, "lasting");
  try {
    const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
    const response = await fetch(action, { method: "POST", headers, body: JSON.stringify(request) });
    if (!response.ok) return tell(await response.text(), "error");
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let part; !(part = await reader.read()).done; ) {
      const lines = (text + part.value).split("\n");
      text = lines.pop();
      for (const { progress, result, error } of lines.map((line) => JSON.parse(line))) {
        if (error) return tell(error, "error");
        if (result) return doing && tell(""), result;
        tell(`${doing}: ${Math.round(100 * progress)}%`, "lasting");
      }
    }
  } catch {} // as when the answer is cut short
  tell("cityseg review has stopped, so this was not done. Start it again: your earlier examples are saved.", "error");
}

// Changes reach the server in the order in which they were made, however fast the clicks come.
function inTurn(work) {
  document.body.classList.toggle("busy", ++waiting);
  const done = turn.then(work).finally(() => document.body.classList.toggle("busy", --waiting));
  turn = done.catch(reportError);
  return done;
}
