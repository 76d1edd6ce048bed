// Marking a verdict right or wrong.

const marking = document.getElementById("marking");
const markForm = marking.querySelector("form");
let markedPlace;

addEventListener("click", ({ target }) => {
  if (!target.dataset.place) return;
  markedPlace = JSON.parse(target.dataset.place);
  markForm.subject.value = `Round ${markedPlace.round}, ${markedPlace.criterion ?? "as a whole"}`;
  markForm.note.value = target.dataset.note ?? "";
  markForm.withdraw.hidden = target.dataset.note === undefined;
  marking.querySelector(".refusal").textContent = "";
  marking.showModal();
});

markForm.addEventListener("submit", async (event) => {
  if (!event.submitter.value) return;
  event.preventDefault();
  const body = JSON.stringify({ place: markedPlace, wrong: JSON.parse(event.submitter.value), note: markForm.note.value });
  try {
    await ask("marks", { method: "POST", body });
    marking.close();
  } catch (error) {
    marking.querySelector(".refusal").textContent = `The mark was not stored. ${error.message}`;
    return;
  }
  await refresh();
});
