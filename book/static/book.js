// On a narrow screen, a tap shows a figure at its full size, and another shrinks it again.
function makeEnlargeable(image) {
  const frame = document.createElement("button");
  frame.className = "enlargeable";
  frame.setAttribute("aria-pressed", false);
  frame.onclick = () => frame.setAttribute("aria-pressed", frame.ariaPressed === "false");
  image.replaceWith(frame);
  frame.append(image);
}

// Sphinx marks the words that were searched for, but leaves the page at its top.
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
  await window.MathJax?.startup?.promise; // which moves everything below an equation
  goToFirstMatch();
});
