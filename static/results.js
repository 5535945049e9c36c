// Results and reviews: keys, the choice of a candidate, and the switch for the points.
"use strict";

// One answer a page: a second press, while the next case loads, must not be sent as well.
let leaving = false;
addEventListener("pageshow", () => (leaving = false));
document.addEventListener("submit", () => (leaving = true));

document.addEventListener("keydown", (event) => {
  if (event.target.matches("textarea, input, select")) {
    if (event.key === "Escape" && event.target.ariaKeyShortcuts) event.target.blur();
    return;
  }
  if (leaving || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const control = [...document.querySelectorAll("[aria-keyshortcuts]")].find(
    (one) => one.ariaKeyShortcuts === event.key.toLowerCase() && !one.closest("[hidden]"),
  );
  if (!control) return;
  event.preventDefault();
  if (control.matches("textarea")) control.focus();
  else control.click();
});

const choices = [...document.querySelectorAll(".choices button")];
for (const chosen of choices) {
  chosen.addEventListener("click", () => {
    for (const choice of choices) {
      choice.ariaPressed = choice === chosen;
      document.getElementById(choice.getAttribute("aria-controls")).hidden = choice !== chosen;
    }
  });
}

const showPoints = document.getElementById("show-points");
if (showPoints) {
  showPoints.checked = localStorage.getItem("show-points") !== "false";
  showPoints.addEventListener("change", () => {
    localStorage.setItem("show-points", showPoints.checked);
  });
}

// The server keeps neither photo of a comparison, so its faces are cut from the browser's files.
const comparing = document.getElementById("compare");
if (comparing) {
  let sent;
  comparing.addEventListener("htmx:beforeRequest", () => (sent = new FormData(comparing)));
  comparing.addEventListener("change", () => document.getElementById("comparison").replaceChildren());
  comparing.addEventListener("htmx:afterRequest", ({ detail }) => {
    if (detail.successful) return;
    const textContent = "The photos could not be sent. Reload the page and try again.";
    const note = Object.assign(document.createElement("p"), { className: "note error", textContent });
    document.getElementById("comparison").replaceChildren(note);
  });
  document.addEventListener("htmx:afterSwap", () => {
    for (const figure of document.querySelectorAll("#comparison [data-field]")) {
      const image = figure.querySelector("image");
      image.addEventListener("load", () => (figure.firstElementChild.hidden = false));
      image.addEventListener("error", () => figure.prepend("This browser cannot show the file."));
      image.setAttribute("href", URL.createObjectURL(sent.get(figure.dataset.field)));
    }
  });
}
