// Conveniences on the review page. The server checks every choice itself.
"use strict";
{
  const form = document.getElementById("review");
  const boxes = [...form.querySelectorAll("input[name=operations]")];
  const all = document.getElementById("tick-all");
  const ticked = (number) => document.getElementById(`tick-${number}`)?.checked;

  const refresh = () => {
    // What the page says, and a second yes to it, hold for the ticks that it was made with.
    const changed = boxes.some((box) => box.checked !== box.defaultChecked);
    const note = document.getElementById("ticks-changed");
    if (note) note.hidden = !changed;
    for (const button of form.querySelectorAll("[data-same-ticks]")) button.disabled = changed;
    for (const need of form.querySelectorAll(".cow-need")) {
      need.querySelector("b").hidden = !ticked(need.dataset.operation) || ticked(need.dataset.needs);
    }
    if (all) {
      all.checked = boxes.every((box) => box.checked);
      all.indeterminate = !all.checked && boxes.some((box) => box.checked);
    }
  };

  form.addEventListener("change", (event) => {
    if (event.target === all) boxes.forEach((box) => (box.checked = all.checked));
    refresh();
  });
  for (const each of document.querySelectorAll("#review, #unsent")) {
    each.addEventListener("submit", (event) => {
      const question = event.submitter?.dataset.confirm;
      if (each.ariaBusy === "true" || (question && !confirm(question))) return event.preventDefault();
      each.ariaBusy = "true";
      setTimeout(() => (each.ariaBusy = "false"), 10000); // in case the reviewer stops the request
    });
    addEventListener("pageshow", () => (each.ariaBusy = "false"));
  }
  if (all) all.parentElement.hidden = false;
  refresh();
}
