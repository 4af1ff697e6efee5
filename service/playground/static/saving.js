// Download. It works whatever the form holds, and corrections are saved even without the server.

// The open work, unless only the one before it has something to save.
const workToSave = ({ work, shown }) => (hasCorrections(work) ? work : shown?.work);
const settingsFor = (work, { shown, settings }) => (shown?.work === work ? shown.settings : settings);
// Comparing does not cost a corrected file the annotation of its other documents.
const keepsOwn = (work, settings) => work.file.is_annotated && (hasCorrections(work) || !settings.compare);

function contentsOf(work, state) {
  const [corrected, settings] = [Object.keys(work.corrections).length, settingsFor(work, state)];
  const result = settings.resolver === "salience" ? "the salience rules' result" : "the model's result";
  const rest = keepsOwn(work, settings) ? "its own annotation" : result;
  if (!corrected) return rest;
  return corrected === work.file.documents.length ? "your corrections" : `your corrections of ${plural(corrected, "document")}, and ${rest} for the rest`;
}

function drawSaving(state) {
  const work = workToSave(state);
  byId("download").disabled = !work;
  byId("format").value = state.format;
  byId("contents").textContent = work ? `${work.title} with ${contentsOf(work, state)}.` : "";
  byId("saving-note").textContent = state.savingNote;
}

// For each document; null leaves it its own.
async function annotationsOf(work) {
  const [{ corrections, file }, { shown }, settings] = [work, state, settingsFor(work, state)];
  const [isOwnKept, annotations] = [keepsOwn(work, settings), []];
  for (const document of file.documents.keys()) {
    const isShown = shown?.work === work && document === settings.document;
    if (corrections[document] || isOwnKept) annotations.push(corrections[document]?.annotation ?? null);
    else if (isShown) annotations.push(shown.annotation);
    else {
      update({ savingNote: `Resolving document ${document + 1} of ${file.documents.length}…` });
      annotations.push((await fetchView(work, { ...settings, document })).annotation);
    }
  }
  return annotations;
}

async function download() {
  const [work, { format }] = [workToSave(state), state];
  try {
    const { files, losses, is_too_large: isTooLarge } = await call("save", { ...work.input, format, annotations: await annotationsOf(work) });
    files.forEach(saveFile);
    const saved = losses.length ? `Saved without: ${losses.join(", ")}.` : "Saved.";
    update({ savingNote: isTooLarge ? `${saved} To open it here again, the server needs a higher --max-body-bytes.` : saved });
  } catch (error) {
    update({ savingNote: `${error.message.replace(/\.?$/, ".")} ${hasCorrections(work) ? rescue(work) : ""}` });
  }
}

function rescue({ input, corrections }) {
  const name = `${input.name.replace(/\.[^.]*$/, "") || "dialogue"}.corrected.jsonl`;
  saveFile({ name, text: Object.values(corrections).map(({ jsonl }) => jsonl).join("") });
  return `Only what you corrected was saved, as ${name}. It opens here again.`;
}

function saveFile({ name, text }) {
  const link = Object.assign(document.createElement("a"), { download: name, href: URL.createObjectURL(new Blob([text])) });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

function startSaving() {
  byId("format").append(...data.formats.map((name) => new Option(name)));
  draws(["work", "shown", "settings", "format", "savingNote"], drawSaving);
  on("format", "change", ({ target }) => update({ format: target.value, savingNote: "" }));
  on("download", "click", download);
}
