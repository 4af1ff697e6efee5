// Starts the page, be it live or saved.

function drawSelection(state) {
  const [mention, chain] = [selectedMention(state), chainOf(state)];
  for (const node of document.querySelectorAll('.in-chain, .mention[tabindex="0"]')) {
    node.classList.remove("selected", "in-chain");
    node.tabIndex = -1;
  }
  // One mention is in the tab order, and the arrow keys reach the others.
  (mention?.box ?? document.querySelector(".mention"))?.setAttribute("tabindex", "0");
  mention?.box.classList.add("selected");
  for (const other of chain?.mentions ?? []) state.shown.mentions.get(mentionKey(other)).box?.classList.add("in-chain");
  document.querySelector(".entity[aria-pressed=true]")?.setAttribute("aria-pressed", "false");
  chain?.button?.setAttribute("aria-pressed", "true");
}

function drawFreshness(state) {
  const stale = isStale(state);
  document.body.classList.toggle("stale", stale);
  for (const panel of document.querySelectorAll(".result")) panel.inert = stale;
  // On a phone the panel is a sheet, which comes up for a selected mention.
  document.body.classList.toggle("has-sheet", state.hasSheet && !stale && Boolean(selectedMention(state)));
}

function drawDocuments({ shown, work, settings }) {
  const { documents, read_as: layout, doubts } = shown.view.file;
  const label = (id, index) => (shown.work?.corrections[index] ? `${id} (corrected)` : id);
  byId("document-field").hidden = documents.length < 2;
  byId("document").replaceChildren(...documents.map((id, index) => new Option(label(id, index))));
  byId("document").selectedIndex = (shown.work === work ? settings : shown.settings).document;
  byId("read-as").textContent = [`Read as ${layout}.`, ...doubts].join(" ");
}

function startResults() {
  const ifShown = (draw) => (state) => state.shown && draw(state);
  const boxes = ["shown", "showsSingletons"];
  draws(["shown", "settings"], ifShown(drawDocuments));
  draws(["shown"], ifShown(drawRewrite));
  draws(["shown"], ifShown(drawScores));
  draws(boxes, ifShown(drawDialogue));
  draws(boxes, ifShown(drawEntities));
  draws([...boxes, "selected", "chain"], drawSelection);
  draws([...boxes, "selected", "work", "hasSheet"], drawFreshness);
  draws([...boxes, "selected"], drawWhy);
  draws([...boxes, "selected"], drawArcs);
  draws([...boxes, "query", "match"], ifShown(drawMatch));
  new ResizeObserver(() => drawArcs(state)).observe(byId("stage"));
  on("close-sheet", "click", () => update({ hasSheet: false }));
  on("singletons", "change", ({ target }) => update({ showsSingletons: target.checked }));
  listenToNavigation();
}

function startSaved() {
  const showDocument = (index) => {
    const settings = { document: index };
    update({ settings, shown: { ...indexView(data.views[index]), work: null, settings }, selected: null, chain: null });
  };
  document.body.classList.add("saved");
  document.title = byId("tagline").textContent = data.title;
  on("document", "change", ({ target }) => showDocument(target.selectedIndex));
  showDocument(0);
}

function startLive() {
  startCorrections();
  startSaving();
  startSnippets();
  startForm();
}

startResults();
(data.views ? startSaved : startLive)();
