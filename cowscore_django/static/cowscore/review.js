// Conveniences on the review page. The server checks every choice itself.
"use strict";
{
  const form = document.getElementById("review");
  const boxes = [...form.querySelectorAll("input[name=operations]")];
  const all = document.getElementById("tick-all");
  const ticked = (number) => document.getElementById(`tick-${number}`)?.checked;

  const refresh = () => {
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
  form.addEventListener("submit", (event) => {
    const question = event.submitter?.dataset.confirm;
    if (question && !confirm(question)) event.preventDefault();
  });
  if (all) all.parentElement.hidden = false;
  refresh();
}
