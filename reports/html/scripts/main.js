// Brings the page to life. A card's figures are drawn only when it is opened.

// The views of one card, of which one is shown at a time.
function viewsFigure(views, room) {
  const place = html("div");
  const show = (chosen) => {
    place.replaceChildren(viewFigure(chosen, room));
    tabs.forEach((tab, i) => tab.setAttribute("aria-pressed", ordered[i] === chosen));
  };
  const ordered = [...views].sort((a, b) => a.step - b.step);
  const tabs = ordered.map((view) => html("button", { type: "button", onclick: () => show(view) }, view.name));
  show(views[0]);
  const title = views.length > 1
    ? html("div", { class: "toolbar tabs" }, html("b", {}, "The values of"), tabs)
    : heading(views[0].name ? `The values of ${views[0].name}` : "The values");
  return { node: html("div", {}, title, place), show };
}

function figuresOf(evidence, room) {
  const views = evidence.views.length > 0 && viewsFigure(evidence.views, room);
  const pickerOf = (step) => {
    const view = evidence.views.length > 1 && evidence.views.find((other) => other.step === step.step);
    return view && (() => {
      views.show(view);
      views.node.scrollIntoView({ block: "nearest" });
    });
  };
  const width = room >= 912 ? (room - 32) / 2 : room;
  return [
    evidence.steps?.length > 0 &&
      html("div", { class: "columns" }, graphFigure(evidence, width, pickerOf), rangesFigure(evidence, width)),
    views.node,
  ];
}

function copyButton(code) {
  const copy = async () => {
    getSelection().selectAllChildren(code);
    try {
      await navigator.clipboard.writeText(code.textContent);
      button.textContent = "Copied";
    } catch {
      button.textContent = "Selected";
    }
  };
  const button = html("button", { type: "button", onclick: copy, onblur: () => (button.textContent = "Copy") }, "Copy");
  return button;
}

function addCopyButtons(part) {
  for (const code of part.querySelectorAll(".command > code:only-child")) code.after(copyButton(code));
}

// Figures are drawn at their true size, so that their text is as large as the page's.
function drawCard(card) {
  const data = card.querySelector("script");
  const room = card.querySelector(".columns").clientWidth;
  addCopyButtons(card);
  if (!data || !room || card.dataset.room === String(room)) return;
  card.dataset.room = room;
  card.querySelector(".figures")?.remove();
  const source = card.querySelector(".source");
  const focus = source?.querySelector(".focus");
  if (focus) source.scrollTop += focus.offsetTop - source.offsetTop - source.clientHeight / 2;
  try {
    data.after(html("div", { class: "figures" }, figuresOf(JSON.parse(data.textContent), room)));
  } catch (error) {
    data.after(html("p", { class: "figures warning" }, `The evidence is damaged, so there are no figures (${error.message}).`));
  }
}

function addThemeButton(button) {
  const root = document.documentElement;
  button.hidden = false;
  button.addEventListener("click", () => {
    const theme = root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
    root.dataset.theme = theme === "dark" ? "light" : "dark";
  });
}

function start() {
  const cards = [...document.querySelectorAll(".card")];
  const clearFilters = cards.length > 2 && addFilters(document.getElementById("findings"), cards);
  const drawOpenCards = () => cards.filter((card) => card.open).forEach(drawCard);
  const reveal = (hash) => {
    const card = cards.find((other) => `#${other.id}` === hash);
    if (!card) return;
    if (card.hidden) clearFilters();
    card.open = true;
    drawCard(card);
    card.scrollIntoView();
  };
  addThemeButton(document.getElementById("theme"));
  addCopyButtons(document.querySelector("header"));
  document.addEventListener("toggle", ({ target }) => target.matches(".card[open]") && drawCard(target), true);
  document.addEventListener("click", ({ target }) => reveal(target.closest("a")?.hash));
  addEventListener("hashchange", () => reveal(location.hash));
  addEventListener("resize", drawOpenCards);
  drawOpenCards();
  reveal(location.hash);
}

start();
