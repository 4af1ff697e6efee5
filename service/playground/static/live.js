// The input, its calls to the server, and the corrections to what came back.

const SLIDERS = ["w", "tau", "boost"].map(byId);
const DRAFT = "dialcoref draft";
const live = {
  file: null, // { name, text }: what is sent, gold included, until the user edits the text box.
  sent: null, // The request that the panels show.
  histories: new Map(), // By document: its views, the latest correction last.
  isSaved: true,
  request: null,
};

function stored(text) {
  try {
    if (text !== undefined) localStorage.setItem(DRAFT, text);
    return localStorage.getItem(DRAFT) ?? "";
  } catch {
    return ""; // Storage is switched off or full.
  }
}

function salienceSettings() {
  const isOn = byId("form").elements.resolver.value === "salience";
  byId("sliders").hidden = !isOn;
  for (const slider of SLIDERS) slider.previousElementSibling.value = Number(slider.value).toFixed(2);
  return isOn ? Object.fromEntries(SLIDERS.map((slider) => [slider.id, Number(slider.value)])) : null;
}

function markStale(isStale) {
  document.body.classList.toggle("stale", isStale);
  for (const panel of document.querySelectorAll(".result")) panel.inert = isStale;
}

function report(error, status = "") {
  byId("error").hidden = !error;
  byId("error").textContent = error ?? "";
  byId("status").textContent = status;
}

const documentIndex = () => Math.max(0, byId("document").selectedIndex);
const mayDropCorrections = () => live.isSaved || confirm("Drop the corrections that you have not downloaded?");
const redrawSnippet = () => state.shown && drawSnippet(state.shown.view, live.sent.salience, !byId("key-field").hidden);

async function historyOf(index, signal) {
  const { histories, sent } = live;
  if (!histories.has(index)) histories.set(index, [await call("view", { ...sent, document: index }, signal)]);
  return histories.get(index);
}

function showLatest(index) {
  const history = live.histories.get(index);
  show(history.at(-1), index);
  byId("undo").disabled = history.length < 2;
  redrawSnippet();
}

async function openDocument(index) {
  live.request?.abort();
  const { signal } = (live.request = new AbortController());
  report(null, "Resolving…");
  try {
    const [view] = await historyOf(index, signal);
    if (signal.aborted) return;
    const isNameless = view.texts.every((text) => !text.speaker);
    report(null, isNameless ? "No speakers were found. Start each turn with a name and a colon." : "");
    markStale(false);
    showLatest(index);
    if (live.file) byId("text").value = view.texts.map((t) => `${t.speaker ?? ""}: ${t.content.replaceAll("\n", "\n  ")}`).join("\n");
    if (!state.selected && view.texts.length < 20) selectLastLink();
  } catch (error) {
    if (signal.aborted) return;
    markStale(true);
    report(error.message);
  }
}

function resolve(index = documentIndex()) {
  const { name, text } = live.file ?? { name: "", text: byId("text").value };
  const salience = salienceSettings();
  if (!text.trim()) {
    markStale(true);
    return report(name ? `${name} is empty.` : "Type a dialogue, pick an example or open a file.");
  }
  if (!mayDropCorrections()) return;
  const [layout, speaker_column, text_column] = ["layout", "speaker-column", "text-column"].map((id) => byId(id).value.trim() || null);
  const sent = { name, text, salience, layout, speaker_column, text_column };
  Object.assign(live, { sent, histories: new Map(), isSaved: true });
  return openDocument(index);
}

function selectLastLink() {
  const isLinked = (box) => antecedentOf(state.shown.mentions.get(box.dataset.key), state.shown.mentions);
  select(boxesInOrder().findLast(isLinked)?.dataset.key);
}

function load(file, text = "") {
  if (!mayDropCorrections()) return;
  Object.assign(live, { file, isSaved: true });
  state.selected = null;
  byId("text").value = text;
  for (const id of ["layout", "speaker-column", "text-column"]) byId(id).value = "";
  resolve(0);
}

async function loadFile(file) {
  byId("example").selectedIndex = -1;
  try {
    load({ name: file.name, text: new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer()) });
  } catch {
    markStale(true);
    report(`${file.name} is not UTF-8 text.`);
  }
}

function loadExample() {
  const example = data.examples[byId("example").selectedIndex - 1];
  if (example) load({ name: "", text: example.annotated }, example.text);
  else load(null, stored());
}

// Until it is answered no other can start, since it would be made on the view before this one.
async function correct(entities, selected) {
  const [index, panel, focused] = [documentIndex(), byId("correct"), document.activeElement];
  const history = live.histories.get(index);
  panel.inert = true;
  try {
    const view = await call("view", { ...live.sent, document: index, entities });
    history.push(keepExplanations(view, history.at(-1)));
    live.isSaved = false;
    state.selected = selected;
    byId("correct-error").textContent = "";
    if (history === live.histories.get(documentIndex())) showLatest(index);
  } catch (error) {
    byId("correct-error").textContent = error.message;
  }
  panel.inert = false;
  (focused.isConnected ? focused : document.querySelector(".mention[tabindex='0']"))?.focus({ preventScroll: true });
}

function addSpan() {
  const span = selectedSpan() ?? search.found[search.at];
  if (span) correct(moved(entitiesOf(state.shown.view), [span]), mentionKey(span));
  else byId("correct-error").textContent = "First select some words of one turn, or find them by search.";
  getSelection().removeAllRanges();
}

function undo() {
  live.histories.get(documentIndex()).pop();
  live.isSaved = [...live.histories.values()].every((history) => history.length < 2);
  showLatest(documentIndex());
}

async function download() {
  const [{ sent }, count, entities] = [live, state.shown.view.documents.length, []];
  try {
    for (let index = 0; index < count && sent === live.sent; index++) {
      report(null, `Resolving document ${index + 1} of ${count}…`);
      entities.push(entitiesOf((await historyOf(index)).at(-1)));
    }
    if (sent !== live.sent) return;
    (await call("save", { ...sent, entities, format: byId("format").value })).forEach(saveFile);
    live.isSaved = true;
    report(null);
  } catch (error) {
    report(error.message);
  }
}

function listenToInput() {
  const on = (id, type, listener) => byId(id).addEventListener(type, listener);
  on("example", "change", loadExample);
  on("open", "click", () => byId("file").click());
  on("file", "change", async ({ target }) => {
    if (target.files.length) await loadFile(target.files[0]);
    target.value = "";
  });
  on("text", "input", ({ target }) => {
    live.request?.abort();
    live.file = state.selected = null;
    stored(target.value);
    byId("example").selectedIndex = 0;
    byId("document").selectedIndex = -1;
    markStale(true);
    report(null, "Changed. Resolve to update.");
  });
  on("text", "keydown", (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && resolve());
  on("form", "submit", (event) => {
    event.preventDefault();
    resolve();
  });
  on("document", "change", () => {
    state.selected = null;
    openDocument(documentIndex());
  });
  on("layout", "change", () => resolve(0));
  for (const control of [...SLIDERS, ...byId("form").elements.resolver]) control.addEventListener("input", () => resolve());
  for (const id of ["route", "language"]) on(id, "change", redrawSnippet);
  on("copy", "click", copySnippet);
  on("add-span", "mousedown", (event) => event.preventDefault()); // It would clear the selection.
  on("add-span", "click", addSpan);
  on("undo", "click", undo);
  on("download", "click", download);
  addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
  addEventListener("drop", (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    loadFile(event.dataTransfer.files[0]);
  });
  addEventListener("beforeunload", (event) => live.isSaved || event.preventDefault());
}

function startLive() {
  byId("example").append(...["Your own text", ...data.examples.map((example) => example.title)].map((title) => new Option(title)));
  byId("layout").append(...data.layouts.map((name) => new Option(name)));
  byId("format").append(...data.formats.map((name) => new Option(name)));
  state.onSelect = (mention) => drawCorrections(mention, state.shown, correct);
  listenToInput();
  byId("example").selectedIndex = stored().trim() ? 0 : 1;
  loadExample();
}
