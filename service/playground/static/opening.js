// Which work is open, and asking the server for its view.

const EXAMPLES = (data.examples ?? []).map(({ title, text, annotated }) => ({
  ...newWork("example", title, { name: "", text: annotated }, text),
  id: `example ${title}`,
}));
let viewRequest = null;

const salienceOf = ({ resolver, w, tau, boost }) => (resolver === "salience" ? { w, tau, boost } : null);
const hasOwnAnnotation = (work, index) => Boolean(work.corrections[index] || work.file?.is_annotated);

function fetchView(work, settings, signal) {
  const { document, compare } = settings;
  const annotation = work.corrections[document]?.annotation;
  return call("view", { ...work.input, document, annotation, compare, salience: salienceOf(settings) }, signal);
}

const shownOf = ({ view, annotation }, work, settings) => ({ ...indexView(view), annotation, work, settings });

function remarkOn(work, { texts }) {
  const before = state.shown?.work;
  if (before && before.id !== work.id && hasCorrections(before)) return `The corrections of ${before.title} are kept in the list above.`;
  return texts.every((text) => !text.speaker) ? "No speakers were found. Start each turn with a name and a colon." : "";
}

// If it fails for the work that is shown, the controls go back to what the results are of.
async function show(work, changes = {}) {
  viewRequest?.abort();
  const { signal } = (viewRequest = new AbortController());
  const settings = { ...state.settings, ...changes };
  const isEmpty = !work.input.text.trim();
  const emptyError = work.kind === "file" ? `${work.title} is empty.` : "Type a dialogue, pick an example or open a file.";
  update({ work, settings, status: isEmpty ? "" : "Resolving…", error: isEmpty ? emptyError : "" });
  if (isEmpty) return;
  try {
    const answer = await fetchView(work, settings, signal);
    if (!signal.aborted) receive(answer, work, settings);
  } catch (error) {
    if (!signal.aborted) update({ error: error.message, status: "", settings: isStale(state) ? settings : state.shown.settings });
  }
}

function receive(answer, work, settings) {
  const { view } = answer;
  const [status, isNewWork] = [remarkOn(work, view), isStale(state)];
  const isNewDialogue = isNewWork || settings.document !== state.shown.settings.document;
  work.file = view.file;
  if (work.kind === "file" && !work.time) keep(work);
  const isWritable = work.kind === "file" && view.file.is_annotated && data.formats.includes(view.file.layout);
  update({
    work,
    status,
    refusal: "",
    shown: shownOf(answer, work, settings),
    ...(isNewDialogue && { selected: null, chain: null, hasSheet: false, match: 0 }),
    ...(isNewWork && { earlier: [], savingNote: "", format: isWritable ? view.file.layout : state.format }),
  });
  if (isNewDialogue) byId("scroller").scrollTop = 0;
  if (!state.selected && view.texts.length < 20) selectLastLink();
}

function selectLastLink() {
  const { mentions } = state.shown;
  select(boxesInOrder().findLast((box) => antecedentOf(mentions.get(box.dataset.key), mentions))?.dataset.key);
}

// An example opens on the resolver's result, and anything else on its own annotation.
function openWork(work, settings) {
  const isExample = EXAMPLES.includes(work);
  return show(isExample ? { ...work } : work, settings ?? { document: work.document, compare: isExample });
}

// One file, or brat's two.
async function openFiles(chosen) {
  const [file, beside, ...more] = [...chosen].sort((a, b) => /\.ann$/i.test(b.name) - /\.ann$/i.test(a.name));
  const isPair = /\.ann$/i.test(file.name) && /\.txt$/i.test(beside?.name);
  if (more.length || (beside && !isPair)) return update({ error: "Open one file, or an .ann file together with its .txt." });
  try {
    const input = { name: file.name, text: await textOf(file), beside: beside && { ".txt": await textOf(beside) } };
    const isSame = (other) => other.name === input.name && other.text === input.text && other.beside?.[".txt"] === input.beside?.[".txt"];
    openWork(state.shelf.find((work) => isSame(work.input)) ?? newWork("file", file.name, input));
  } catch (error) {
    update({ error: error.message });
  }
}

async function textOf(file) {
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(await file.arrayBuffer());
  } catch {
    throw new Error(`${file.name} is not UTF-8 text.`);
  }
}

// The revised work takes the place of the open one, unless that would lose something.
function revise(work) {
  const { work: before } = state;
  if (ownIds.has(before.id) && before.kind === work.kind && !hasCorrections(before)) work.id = before.id;
  if (work.kind === "typed") (work.text.trim() ? keep : forget)(work);
  return work;
}

function type(text) {
  viewRequest?.abort();
  const { kind, input } = state.work;
  const work = revise(typedWork(text, kind === "typed" ? input : {}));
  update({ work, settings: { ...state.settings, document: 0, compare: false }, error: "", status: "Changed. Resolve to update." });
}

function readAs(reading) {
  const { kind, title, input, text } = state.work;
  return show(revise(newWork(kind, title, { ...input, ...reading }, text)), { document: 0, compare: kind === "example" });
}

function forgetWork() {
  const { work } = state;
  if (hasCorrections(work) && !confirm(`Drop the corrections of ${work.title}?`)) return;
  forget(work);
  work.corrections = {};
  openWork(EXAMPLES[0]);
}

async function openFirstWork() {
  const [place, blank] = [rememberedPlace(), typedWork("")];
  update({ ...state, work: blank });
  await readShelf();
  adoptOldDraft();
  if (state.work !== blank) return; // The user was quicker.
  const remembered = [...state.shelf, ...EXAMPLES].find(({ id }) => id === place?.id);
  openWork(remembered ?? state.shelf[0] ?? EXAMPLES[0], remembered && place.settings);
}
