// What is shown and selected, in the live page and in a saved one alike.

const data = JSON.parse(byId("data").textContent);
const state = { shown: null, selected: null, chain: null, onSelect: () => {} };

function highlight(entity) {
  for (const node of document.querySelectorAll(".in-chain")) node.classList.remove("in-chain");
  if (state.chain?.button) state.chain.button.ariaPressed = "false";
  state.chain = entity;
  if (entity?.button) entity.button.ariaPressed = "true";
  for (const mention of entity?.mentions ?? []) state.shown.mentions.get(mentionKey(mention)).box?.classList.add("in-chain");
}

function select(key) {
  const found = state.shown.mentions.get(key);
  const mention = found?.box ? found : null;
  state.selected = mention?.key ?? null;
  for (const node of document.querySelectorAll('.mention[tabindex="0"]')) {
    node.classList.remove("selected");
    node.tabIndex = -1;
  }
  // One mention is in the tab order, and the arrow keys reach the others.
  (mention?.box ?? document.querySelector(".mention"))?.setAttribute("tabindex", "0");
  mention?.box.classList.add("selected");
  highlight(mention?.entity);
  drawWhy(mention, state.shown);
  drawArcs(mention, state.shown.mentions);
  state.onSelect(mention);
}

function chooseEntity(entity) {
  const wasChosen = state.chain === entity;
  select(null);
  if (wasChosen) return;
  highlight(entity);
  document.querySelector(".in-chain")?.scrollIntoView({ block: "nearest" });
}

function show(view, documentIndex) {
  const showSingletons = byId("singletons").checked;
  state.shown = indexView(view);
  byId("document-field").hidden = view.documents.length < 2;
  byId("document").replaceChildren(...view.documents.map((id, index) => new Option(id, index, false, index === documentIndex)));
  byId("read-as").textContent = `Read as ${view.read_as}.`;
  drawDialogue(state.shown, showSingletons);
  drawEntities(state.shown.entities, showSingletons, chooseEntity);
  drawScores(state.shown);
  drawRewrite(state.shown);
  select(state.selected);
  runSearch();
}

byId("dialogue").addEventListener("click", ({ target }) => {
  if (!getSelection().isCollapsed) return;
  select(target.closest(".mention")?.dataset.key);
  // On a phone the panel is a sheet, which comes up when a mention is tapped.
  document.body.classList.toggle("has-sheet", Boolean(state.selected));
});
byId("close-sheet").addEventListener("click", () => document.body.classList.remove("has-sheet"));
byId("dialogue").addEventListener("keydown", moveSelection);
document.addEventListener("keydown", shortcut);
byId("next-error").addEventListener("click", () => step(isError));
byId("search").addEventListener("input", () => state.shown && runSearch());
byId("search").addEventListener("keydown", (event) => event.key === "Enter" && showMatch(event.shiftKey ? -1 : 1));
byId("singletons").addEventListener("change", () => state.shown && show(state.shown.view, byId("document").selectedIndex));
new ResizeObserver(() => state.shown && drawArcs(state.shown.mentions.get(state.selected), state.shown.mentions)).observe(byId("stage"));

drawWhy(null);
if (data.views) {
  document.body.classList.add("saved");
  document.title = byId("tagline").textContent = data.title;
  byId("document").addEventListener("change", ({ target }) => {
    state.selected = null;
    show(data.views[target.selectedIndex], target.selectedIndex);
  });
  show(data.views[0], 0);
} else {
  startLive();
}
