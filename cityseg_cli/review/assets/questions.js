// A strip of places to accept or reject. Each has a `label`. `answer(place, yes)` is told what the user says.
function openQuestions(view, map, answer) {
  let afterwards;
  const questions = {
    places: [],
    ask(heading, places, then) {
      [questions.places, afterwards] = [places, then];
      element("asked").textContent = heading;
      element("questions").hidden = !places.length;
      element("cards").replaceChildren(...places.map(card));
      view.draw();
    },
    reply(place, yes) {
      if (!place) return;
      answer(place, yes);
      questions.drop(place);
    },
    drop(place) {
      const index = questions.places.indexOf(place);
      questions.places.splice(index, 1);
      element("cards").children[index].remove();
      if (!questions.places.length) afterwards ? afterwards() : questions.close();
      view.draw();
    },
    close: () => questions.ask("", []),
  };

  function card(place) {
    const picture = thumbnail(place, view.bases[map.bases[0]], map.pixel);
    picture.onclick = () => visit(place);
    const button = (words, key, yes) => make("button", { value: words, onclick: () => questions.reply(place, yes) }, words, make("kbd", {}, key));
    return make("li", {}, picture, button("Yes", "Y", true), button("No", "X", false));
  }

  element("dismiss").onclick = questions.close;
  return questions;
}
