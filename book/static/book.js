const SEARCHED = "sphinx_highlight_terms";

// On a narrow screen, a tap shows a figure at its full size, and another shrinks it again.
function makeEnlargeable(image) {
  const frame = document.createElement("button");
  frame.className = "enlargeable";
  frame.setAttribute("aria-pressed", false);
  frame.onclick = () => frame.setAttribute("aria-pressed", frame.ariaPressed === "false");
  image.replaceWith(frame);
  frame.append(image);
}

// Sphinx skips this wherever its search is loaded, which this theme does on every page.
function highlightSearchedWords() {
  const words = localStorage.getItem(SEARCHED)?.split(" ") ?? [];
  const stems = words.map((word) => new Stemmer().stemWord(word)); // which is what it matched
  localStorage.setItem(SEARCHED, [...words, ...stems].join(" "));
  SphinxHighlight.highlightSearchWords();
}

function goToFirstMatch() {
  const matches = [...document.querySelectorAll("article .highlighted")];
  const isBelow = (match) => match.getBoundingClientRect().top >= 0;
  const shown = matches.filter((match) => !match.closest("details:not([open])"));
  const match = shown.find(isBelow) ?? matches[0];
  match?.closest("details")?.setAttribute("open", "");
  match?.scrollIntoView({ block: "center", behavior: "instant" });
}

addEventListener("DOMContentLoaded", () => {
  document.querySelectorAll("article img").forEach(makeEnlargeable);
  // The book folds each solution with its answer, so the answer needs no fold of its own.
  document.querySelectorAll("details.answer").forEach((answer) => (answer.open = true));
});

addEventListener("load", async () => {
  if (DOCUMENTATION_OPTIONS.pagename === "search") return;
  await window.MathJax?.startup?.promise; // which moves everything below an equation
  highlightSearchedWords();
  setTimeout(goToFirstMatch, 50); // Sphinx marks them after 10 ms
});
