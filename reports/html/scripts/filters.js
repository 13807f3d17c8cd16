// Narrowing the list of findings.

const FACETS = [
  ["Standing", (card) => card.parentElement.querySelector("h3 span").textContent],
  ["Kind", (card) => card.dataset.label],
  ["Backend", (card) => card.dataset.backend],
  ["Op", (card) => card.dataset.op],
];

// A facet on which all cards agree has no menu.
function facetMenu(name, values) {
  const counts = new Map();
  for (const value of values.filter(Boolean)) counts.set(value, (counts.get(value) ?? 0) + 1);
  if (counts.size < 2) return undefined;
  return html("select", { name: name.toLowerCase(), "aria-label": name },
    html("option", { value: "" }, `${name}: any`),
    [...counts].map(([value, count]) => html("option", { value }, `${shorten(value, 40)} (${count})`)));
}

// Returns a function that clears them.
function addFilters(section, cards) {
  const facets = FACETS.map(([name, valueFor]) => {
    const values = cards.map(valueFor);
    return { values, menu: facetMenu(name, values) };
  }).filter((facet) => facet.menu);
  const search = html("input", { type: "search", placeholder: "Search (press /)", "aria-label": "Search the findings" });
  const status = html("output");
  let texts;
  const apply = () => {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    texts ??= cards.map((card) =>
      [...card.querySelectorAll(":scope > summary, .body > .columns")].map((part) => part.textContent).join(" ").toLowerCase());
    cards.forEach((card, i) => {
      card.hidden = !words.every((word) => texts[i].includes(word)) ||
        facets.some(({ menu, values }) => menu.value && menu.value !== values[i]);
    });
    for (const group of section.querySelectorAll(".group")) group.hidden = !group.querySelector(".card:not([hidden])");
    status.value = `${grouped(cards.filter((card) => !card.hidden).length)} of ${grouped(cards.length)} shown`;
  };
  const form = html("form", { class: "filters", role: "search", oninput: apply, onsubmit: (event) => event.preventDefault() },
    search, facets.map((facet) => facet.menu), status);
  section.querySelector("h2").after(form);
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === search) return;
    event.preventDefault();
    search.focus();
  });
  return () => {
    form.reset();
    apply();
  };
}
