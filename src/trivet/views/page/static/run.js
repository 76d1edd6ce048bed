// Getting about a run's page.

function reveal() {
  const target = document.getElementById(location.hash.slice(1));
  if (target instanceof HTMLDetailsElement) target.open = true;
}
addEventListener("hashchange", reveal);
reveal();

document.querySelector("#grid .scroll")?.scrollTo({ left: 1e9 }); // to the latest rounds

function markSection() {
  const reached = [...document.querySelectorAll("main > section")].findLast(
    (section) => section.getBoundingClientRect().top < innerHeight / 3,
  );
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${reached?.id}` || null;
}
addEventListener("scroll", markSection, { passive: true });
markSection();

addEventListener("click", ({ target }) => {
  const image = target.closest(".shot button")?.querySelector("img");
  if (!image) return;
  const viewer = document.getElementById("viewer");
  viewer.replaceChildren(viewer.querySelector("form"), image.cloneNode());
  viewer.showModal();
});
