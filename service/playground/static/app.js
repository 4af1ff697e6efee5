const data = JSON.parse(byId("data").textContent);
const SLIDERS = ["w", "tau", "boost"].map(byId);
const state = { shown: null, selected: null, chain: null, annotated: null, request: null };

function highlight(entity) {
  for (const node of document.querySelectorAll(".in-chain")) node.classList.remove("in-chain");
  if (state.chain?.button) state.chain.button.ariaPressed = "false";
  state.chain = entity;
  if (entity?.button) entity.button.ariaPressed = "true";
  for (const mention of entity?.mentions ?? []) state.shown.mentions.get(mentionKey(mention)).box?.classList.add("in-chain");
}

function select(key) {
  const mention = state.shown.mentions.get(key);
  state.selected = mention?.box ? key : null;
  for (const node of document.querySelectorAll('.mention[tabindex="0"]')) {
    node.classList.remove("selected");
    node.tabIndex = -1;
  }
  // One mention is in the tab order, and the arrow keys reach the others.
  (mention?.box ?? document.querySelector(".mention"))?.setAttribute("tabindex", "0");
  mention?.box?.classList.add("selected");
  highlight(state.selected && mention.entity);
  drawWhy(state.selected && mention);
  drawArcs(mention, state.shown.mentions);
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
  drawDialogue(state.shown, showSingletons);
  drawEntities(state.shown.entities, showSingletons, chooseEntity);
  drawScores(view);
  drawRewrite(view);
  select(state.selected);
}

function salienceSettings() {
  const isOn = byId("form").elements.resolver.value === "salience";
  byId("sliders").hidden = !isOn;
  for (const slider of SLIDERS) slider.previousElementSibling.value = Number(slider.value).toFixed(2);
  return isOn ? Object.fromEntries(SLIDERS.map((slider) => [slider.id, Number(slider.value)])) : null;
}

function report(error) {
  byId("error").hidden = !error;
  byId("error").textContent = error ?? "";
  byId("status").textContent = "";
  document.body.classList.toggle("stale", Boolean(error));
}

async function fetchView(body, signal) {
  const key = byId("key").value.trim();
  const headers = { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) };
  const response = await fetch("playground/view", { method: "POST", headers, body: JSON.stringify(body), signal }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (response.status === 401) {
    byId("key-field").hidden = false;
    throw new Error(key ? "That API key is not valid." : "This server needs an API key.");
  }
  const answer = await response.json().catch(() => ({ detail: `The server answered ${response.status}.` }));
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}

async function resolve(documentIndex = Math.max(0, byId("document").selectedIndex)) {
  state.request?.abort();
  const { signal } = (state.request = new AbortController());
  const salience = salienceSettings();
  const text = state.annotated ?? byId("text").value;
  if (!text.trim()) return report("Type a dialogue, pick an example or open a file.");
  byId("status").textContent = "Resolving…";
  try {
    const view = await fetchView({ text, document: documentIndex, salience }, signal);
    if (signal.aborted) return;
    report(null);
    show(view, documentIndex);
    if (state.annotated) byId("text").value = view.texts.map((t) => `${t.speaker ?? ""}: ${t.content.replaceAll("\n", "\n  ")}`).join("\n");
    drawCurl(view, salience, !byId("key-field").hidden);
    if (!state.selected && view.texts.length < 20) selectLastLink();
  } catch (error) {
    if (!signal.aborted) report(error.message);
  }
}

function selectLastLink() {
  const boxes = [...document.querySelectorAll(".mention")];
  const isLinked = (box) => state.shown.mentions.get(box.dataset.key).explanation?.candidates.some((c) => c.chosen);
  select(boxes.findLast(isLinked)?.dataset.key);
}

// `annotated` is what is sent, gold included, until the user edits the plain text.
function load(annotated, text) {
  Object.assign(state, { annotated, selected: null });
  byId("text").value = text;
  return resolve(0);
}

function startLive() {
  const examples = byId("example");
  const loadExample = () => load(data.examples[examples.selectedIndex].annotated, data.examples[examples.selectedIndex].text);
  examples.append(...data.examples.map((example) => new Option(example.title)));
  examples.addEventListener("change", loadExample);
  byId("open").addEventListener("click", () => byId("file").click());
  byId("file").addEventListener("change", async ({ target }) => {
    const bytes = await target.files[0].arrayBuffer();
    target.value = "";
    examples.selectedIndex = -1;
    try {
      load(new TextDecoder("utf-8", { fatal: true }).decode(bytes), "");
    } catch {
      report("That file is not UTF-8 text.");
    }
  });
  byId("text").addEventListener("input", () => {
    Object.assign(state, { annotated: null, selected: null });
    examples.selectedIndex = byId("document").selectedIndex = -1;
  });
  byId("text").addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) resolve();
  });
  byId("form").addEventListener("submit", (event) => {
    event.preventDefault();
    resolve();
  });
  for (const control of [...SLIDERS, ...byId("form").elements.resolver]) control.addEventListener("input", () => resolve());
  loadExample();
}

function moveSelection(event) {
  const boxes = [...document.querySelectorAll(".mention")];
  const at = boxes.indexOf(event.target);
  const targets = { ArrowLeft: at - 1, ArrowUp: at - 1, ArrowRight: at + 1, ArrowDown: at + 1, Home: 0, End: boxes.length - 1, Enter: at, " ": at };
  if (event.key === "Escape") select(null);
  const box = boxes[targets[event.key]];
  if (!box) return;
  event.preventDefault();
  select(box.dataset.key);
  box.focus();
}

byId("dialogue").addEventListener("click", ({ target }) => select(target.closest(".mention")?.dataset.key));
byId("dialogue").addEventListener("keydown", moveSelection);
byId("singletons").addEventListener("change", () => state.shown && show(state.shown.view, byId("document").selectedIndex));
byId("document").addEventListener("change", ({ target }) => {
  state.selected = null;
  if (data.views) show(data.views[target.selectedIndex], target.selectedIndex);
  else resolve();
});
new ResizeObserver(() => state.shown && drawArcs(state.shown.mentions.get(state.selected), state.shown.mentions)).observe(byId("stage"));

drawWhy(null);
if (data.views) {
  document.body.classList.add("saved");
  document.title = byId("tagline").textContent = data.title;
  show(data.views[0], 0);
} else {
  startLive();
}
