// The page "Try it". book/tools/demo.py writes DEMO, which holds the titles and the weights.
(() => {
  const LIST_LENGTH = 10;
  const MATCHES_SHOWN = 6;
  const films = DEMO.titles.map((_, film) => film);
  const liked = new Set();
  const part = (name) => document.getElementById(`try-${name}`);

  const unpacked = (text, Kind) =>
    text && new Kind(Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)).buffer);

  // Returns the function x => x @ matrix + bias. A dense matrix has no starts and no columns.
  function asFunction(layer) {
    const bias = unpacked(layer.bias, Float32Array);
    const values = unpacked(layer.values, Float32Array);
    const starts = unpacked(layer.starts, Uint32Array);
    const columns = unpacked(layer.columns, Uint16Array);
    const startOf = (row) => (starts ? starts[row] : row * bias.length);
    return (x) => {
      const output = bias.slice();
      x.forEach((weight, row) => {
        for (let at = startOf(row); weight && at < startOf(row + 1); at++)
          output[columns ? columns[at] : at % bias.length] += weight * values[at];
      });
      return output;
    };
  }

  function asScorer({ isNetwork, layers }) {
    const steps = layers.map(asFunction);
    return (history) => {
      const x = new Float32Array(films.length);
      for (const film of history) x[film] = isNetwork ? history.length ** -0.5 : 1;
      return steps.reduce((input, step) => step(input), x);
    };
  }

  const scorers = Object.entries(DEMO.models).map(([name, model]) => [name, asScorer(model)]);
  const byClicks = (a, b) => DEMO.clicks[b] - DEMO.clicks[a];

  // As the package's `explain`: the reason is the film without which the score would be lowest.
  function recommend(score, history) {
    const scores = score(history);
    const withouts = history.map((film) => score(history.filter((other) => other !== film)));
    const unseen = films.filter((film) => !liked.has(film));
    const best = unseen.sort((a, b) => scores[b] - scores[a] || byClicks(a, b));
    return best.slice(0, LIST_LENGTH).map((film) => {
      const falls = withouts.map((without) => scores[film] - without[film]);
      const largest = Math.max(...falls);
      return { film, reason: largest > 0 ? history[falls.indexOf(largest)] : null };
    });
  }

  const wordsOf = (text) =>
    text.normalize("NFD").replace(/\p{M}|['’]/gu, "").toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  const titleWords = DEMO.titles.map(wordsOf);

  function matches(text) {
    const words = wordsOf(text);
    const fits = (film) => words.every((word) => titleWords[film].some((w) => w.startsWith(word)));
    const length = (film) => wordsOf(DEMO.titles[film].split(/, The|\(/)[0]).length;
    const isWhole = (film) => length(film) === words.length;
    const found = films.filter((film) => !liked.has(film) && fits(film));
    return found.sort((a, b) => isWhole(b) - isWhole(a) || byClicks(a, b)).slice(0, MATCHES_SHOWN);
  }

  // append() makes a text node of a string, so a title is never read as markup.
  function element(tag, ...children) {
    const made = document.createElement(tag);
    made.append(...children);
    return made;
  }

  function button(film, verb) {
    const made = element("button", DEMO.titles[film]);
    made.type = "button";
    made.setAttribute("aria-label", `${verb} ${DEMO.titles[film]}`);
    made.onclick = () => toggle(film);
    return made;
  }

  function toggle(film) {
    if (!liked.delete(film)) liked.add(film);
    part("title").value = "";
    part("title").focus();
    showMatches();
    showLists();
  }

  function showMatches() {
    const found = matches(part("title").value).map((film) => button(film, "Add"));
    const none = `No other title matches. This page knows ${films.length} films.`;
    part("matches").replaceChildren(...(found.length ? found : [none]));
  }

  function showLists() {
    const history = [...liked].sort((a, b) => a - b);
    part("liked").replaceChildren(...[...liked].map((film) => button(film, "Remove")));
    part("lists").hidden = !history.length;
    for (const [name, score] of scorers) {
      const rows = recommend(score, history).map(({ film, reason }) => {
        const why = reason === null ? "popular" : `because you liked ${DEMO.titles[reason]}`;
        return element("li", element("span", DEMO.titles[film]), element("small", why));
      });
      part(name).replaceChildren(...rows);
    }
  }

  part("title").oninput = showMatches;
  part("form").onsubmit = (event) => {
    event.preventDefault();
    if (part("title").value.trim()) part("matches").querySelector("button")?.click();
  };
  showMatches();
})();
