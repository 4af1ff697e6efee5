// Correcting the annotation that is shown. The server makes each edit, and the work keeps the result.

const UNDONE_AT_MOST = 100;

const stretchOf = ({ message, part, start, end }) => ({ message, part, start, end });
const ownName = (work, index) => (work.corrections[index] ? "Your corrections" : work.kind === "example" ? "The example's key" : "The file's annotation");
const mayCorrect = (state) => !isStale(state) && state.settings === state.shown.settings && !state.isCorrecting;

// What a correction of the resolver's result would take the place of.
function wouldDrop({ view, work, settings }) {
  if (!view.model) return null;
  if (work.corrections[settings.document]) return "the corrections";
  return work.kind !== "example" && view.file.is_annotated ? "the file's annotation" : null;
}

// The words that the user has selected in one bubble, or null.
function selectedWords() {
  const selection = getSelection();
  if (selection.isCollapsed) return null;
  const range = selection.getRangeAt(0);
  const turn = range.startContainer.parentElement?.closest(".turn");
  const bubble = turn?.querySelector(".bubble");
  if (!bubble?.contains(range.endContainer) || !bubble.contains(range.startContainer)) return null;
  const before = new Range();
  before.setStart(bubble, 0);
  before.setEnd(range.startContainer, range.startOffset);
  const [message, part] = turn.dataset.text.split(".");
  const start = before.toString().length;
  return { message: Number(message), part: part ? Number(part) : undefined, start, end: start + range.toString().length };
}

function withWords(use) {
  const words = selectedWords() ?? currentMatch(state);
  getSelection().removeAllRanges();
  if (words) use(words);
  else update({ refusal: "First select some words of one turn, or find them by search." });
}

// The resolver's scores stay in view for a mention until it, or what it was weighed against, is moved.
function carryOver(view, before) {
  const ids = new Map(view.entities.flatMap(({ id, mentions }) => mentions.map((mention) => [mentionKey(mention), id])));
  const hasStayed = (place) => ids.get(mentionKey(place)) === before.mentions.get(mentionKey(place))?.entity?.id;
  for (const mention of view.entities.flatMap((entity) => entity.mentions)) {
    const { explanation } = before.mentions.get(mentionKey(mention)) ?? {};
    if (!explanation) continue;
    const weighed = [...explanation.candidates.filter(({ score }) => score >= NEGLIGIBLE), ...explanation.sums.map((sum) => sum.first_mention)];
    if ([mention, ...weighed].filter(Boolean).every(hasStayed)) mention.explanation = explanation;
  }
  view.rewrite = before.view.rewrite;
}

function setCorrections(work, corrections, document) {
  keep(Object.assign(work, { corrections, document }));
}

async function correct(edit) {
  if (!mayCorrect(state)) return;
  const { shown, work } = state;
  const { document: index } = shown.settings;
  if (wouldDrop(shown) && !confirm(`Drop ${wouldDrop(shown)} of this document, and go on from the result of ${shown.view.model}?`)) return;
  const focused = document.activeElement;
  update({ isCorrecting: true, refusal: "" });
  try {
    const answer = await call("view", { ...work.input, document: index, annotation: shown.annotation, edit });
    const earlier = [...state.earlier, { shown, corrections: work.corrections }].slice(-UNDONE_AT_MOST);
    setCorrections(work, { ...work.corrections, [index]: { annotation: answer.annotation, jsonl: answer.jsonl } }, index);
    if (state.shown === shown && state.work === work && state.settings === shown.settings) showCorrected(answer, edit, earlier);
    else if (state.work === work) show(work); // The user has moved on, to a view that may be from before the edit.
  } catch (error) {
    update({ refusal: error.message });
  }
  update({ isCorrecting: false });
  (focused.isConnected && !focused.closest("[hidden]") ? focused : document.querySelector(".mention[tabindex='0']"))?.focus({ preventScroll: true });
}

function showCorrected(answer, edit, earlier) {
  const { shown: before, work } = state;
  carryOver(answer.view, before);
  const settings = { ...before.settings, compare: false };
  const shown = shownOf(answer, work, settings);
  const isAdded = (key) => before.mentions.get(key)?.isMissed ?? !before.mentions.has(key);
  const selected = edit.action === "add" ? [...shown.mentions.keys()].find(isAdded) : state.selected;
  // An added mention is single at first, and must be seen to be moved.
  update({ work, settings, shown, earlier, selected, savingNote: "", showsSingletons: state.showsSingletons || edit.action === "add" });
}

function undo() {
  if (!mayCorrect(state) || !state.earlier.length) return;
  const { shown, corrections } = state.earlier.at(-1);
  setCorrections(state.work, corrections, shown.settings.document);
  update({ work: state.work, shown, settings: shown.settings, earlier: state.earlier.slice(0, -1), refusal: "", savingNote: "" });
}

// The other entities, the likeliest first.
function targetsFor(mention, shown) {
  const likely = mention.explanation?.candidates.map((candidate) => shown.mentions.get(mentionKey(candidate))?.entity) ?? [];
  return [...new Set([...likely, ...shown.entities])].filter((other) => other && other !== mention.entity);
}

function actionsFor(mention) {
  const edit = (action, more) => correct({ action, at: stretchOf(mention), ...more });
  const there = (action) => () => edit(action, { entity: byId("target").value || null });
  const withEntity = (action) => () => (byId("target").value ? there(action)() : update({ refusal: "First choose an entity." }));
  if (mention.isMissed) return [button("Add there", there("add"))];
  const has = (kind) => mention.links?.some((link) => link.kind === kind && !link.is_in_key);
  const standFor = keepingSelection(button("Stands for selected words", () => withWords((statement) => edit("stand-for", { statement }))));
  return [
    button("Move there", there("move")),
    mention.entity && button("Merge with it", withEntity("merge")),
    mention.entity && button("Bridge to it", withEntity("bridge")),
    has("bridges-to") && button("Remove bridge", () => edit("bridge")),
    mention.rank > 0 && button("Split from here", () => edit("split")),
    mention.entity && button("Refers to nothing", () => edit("unrefer")),
    button("Delete", () => edit("delete")),
    has("stands-for") ? button("Remove “stands for”", () => edit("stand-for")) : mention.entity && standFor,
  ].filter(Boolean);
}

function keepingSelection(node) {
  node.addEventListener("mousedown", (event) => event.preventDefault());
  return node;
}

function drawActions(state) {
  const mention = selectedMention(state);
  byId("correct-mention").hidden = !mention;
  if (!mention) return;
  const options = targetsFor(mention, state.shown).map((other) => new Option(`${other.label} ${other.title}`, other.id));
  byId("target").replaceChildren(...options, new Option("a new entity", ""));
  byId("actions").replaceChildren(...actionsFor(mention));
}

function drawCorrecting(state) {
  const dropped = state.shown && wouldDrop(state.shown);
  byId("correct").inert = !mayCorrect(state);
  byId("undo").disabled = !state.earlier.length;
  byId("correct-error").textContent = state.refusal;
  byId("correct-note").textContent = dropped ? `This is the resolver's result. To go on with ${dropped}, choose that under “Show”.` : "";
}

function startCorrections() {
  draws(["shown", "showsSingletons", "selected"], drawActions);
  draws(["shown", "work", "settings", "earlier", "isCorrecting", "refusal"], drawCorrecting);
  keepingSelection(byId("add-span"));
  on("add-span", "click", () => withWords((at) => correct({ action: "add", at })));
  on("undo", "click", undo);
}
