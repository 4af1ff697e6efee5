// The form on the left: it shows the open work and the settings, and passes changes on.

const SLIDERS = ["w", "tau", "boost"];
const DATES = new Intl.DateTimeFormat([], { dateStyle: "short", timeStyle: "short" });
const READING = { layout: "layout", speaker_column: "speaker-column", text_column: "text-column" };

function workOption({ id, title, time, corrections }) {
  const when = time && DATES.format(time);
  return new Option([title, hasCorrections({ corrections }) && "corrected", when].filter(Boolean).join(" · "), id);
}

function drawWorks({ work, shelf, canKeep }) {
  const group = (label, works) => Object.assign(element("optgroup", "", ...works.map(workOption)), { label, hidden: !works.length });
  const isKept = shelf.some(({ id }) => id === work.id);
  const isListed = isKept || EXAMPLES.some(({ id }) => id === work.id);
  byId("example").replaceChildren(group("Your work", isListed ? shelf : [work, ...shelf]), group("Examples", EXAMPLES));
  byId("example").value = work.id;
  byId("forget").hidden = !isKept;
  byId("not-kept").hidden = canKeep;
}

const asTranscript = (texts) => texts.map(({ speaker, content }) => (speaker ? `${speaker}: ${content.replaceAll("\n", "\n  ")}` : content)).join("\n");

function drawInput(state) {
  const { work, shown } = state;
  const text = work.text ?? (isStale(state) ? "" : asTranscript(shown.view.texts));
  if (byId("text").value !== text) byId("text").value = text; // Setting it moves the caret.
  for (const [field, id] of Object.entries(READING)) {
    const isBeingTyped = byId(id) === document.activeElement && byId(id).type === "text";
    if (!isBeingTyped) byId(id).value = work.input[field] ?? "";
  }
}

function drawSettings({ work, settings }) {
  const hasOwn = hasOwnAnnotation(work, settings.document);
  const source = hasOwn && !settings.compare ? "own" : settings.resolver;
  byId("form").elements.source.value = source;
  byId("own-field").hidden = !hasOwn;
  byId("own-name").textContent = ownName(work, settings.document);
  byId("sliders").hidden = source !== "salience";
  for (const id of SLIDERS) {
    byId(id).value = settings[id];
    byId(id).previousElementSibling.value = settings[id].toFixed(2);
  }
}

function drawMessages({ status, error, needsKey }) {
  byId("status").textContent = status;
  Object.assign(byId("error"), { hidden: !error, textContent: error });
  byId("key-field").hidden = !needsKey;
  // The form's fields stand in for the command line's options.
  if (error.includes("--")) byId("reading").open = true;
}

function chooseSource(source) {
  const { work, settings } = state;
  show(work, source === "own" ? { compare: false } : { resolver: source, compare: hasOwnAnnotation(work, settings.document) });
}

function listenToForm() {
  on("example", "change", ({ target }) => openWork([...state.shelf, ...EXAMPLES].find(({ id }) => id === target.value)));
  on("forget", "click", forgetWork);
  on("open", "click", () => byId("file").click());
  on("file", "change", async ({ target }) => {
    if (target.files.length) await openFiles(target.files);
    target.value = "";
  });
  on("text", "input", ({ target }) => type(target.value));
  on("text", "keydown", (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && show(state.work));
  on("form", "submit", (event) => {
    event.preventDefault();
    show(state.work);
  });
  on("document", "change", ({ target }) => show(state.work, { document: target.selectedIndex }));
  for (const [field, id] of Object.entries(READING)) on(id, "change", ({ target }) => readAs({ [field]: target.value.trim() || null }));
  for (const id of SLIDERS) on(id, "input", ({ target }) => show(state.work, { [id]: Number(target.value) }));
  for (const radio of byId("form").elements.source) radio.addEventListener("input", () => chooseSource(radio.value));
  addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
  addEventListener("drop", (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    openFiles(event.dataTransfer.files);
  });
}

function startForm() {
  byId("layout").append(...data.layouts.map((name) => new Option(name)));
  draws(["work", "shelf", "canKeep"], drawWorks);
  draws(["work", "shown"], drawInput);
  draws(["work", "settings"], drawSettings);
  draws(["work", "settings"], rememberPlace);
  draws(["status", "error", "needsKey"], drawMessages);
  listenToForm();
  addEventListener("focus", () => state.canKeep && readShelf()); // Another tab may have added to it.
  addEventListener("beforeunload", (event) => !state.canKeep && state.shelf.some(hasCorrections) && event.preventDefault());
  openFirstWork();
}
