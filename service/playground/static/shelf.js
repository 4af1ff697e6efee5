// Work, and keeping it in the browser.
//
// A work is { id, kind, title, input, text, file, corrections, document, time }. `kind` is "typed",
// "file" or "example". `input` is what the server reads and `file` what it found there. `text` is
// for the box. `corrections` has { annotation, jsonl } by document; `document` was corrected last.
//
// Each write takes a new id and removes only the version that it grew from, so two tabs never
// overwrite each other.

const KEPT_WITHOUT_CORRECTIONS = 20;
const ownIds = new Set();
let database = null;

function newId() {
  const id = crypto.getRandomValues(new Uint32Array(3)).join("-");
  ownIds.add(id);
  return id;
}

const newWork = (kind, title, input, text) => ({ id: newId(), kind, title, input, text, corrections: {}, document: 0 });
const hasCorrections = (work) => Object.keys(work.corrections).length > 0;

function typedWork(text, reading) {
  const opening = text.trim().slice(0, 200).replace(/\s+/g, " ");
  return newWork("typed", opening ? `“${[...opening].slice(0, 60).join("")}”` : "Your own text", { ...reading, name: "", text }, text);
}

const settled = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = request.oncomplete = () => resolve(request.result);
    request.onerror = request.onabort = () => reject(request.error);
  });

async function openDatabase() {
  const opening = indexedDB.open("dialcoref", 1);
  opening.onupgradeneeded = () => opening.result.createObjectStore("work", { keyPath: "id" });
  return (database = await settled(opening));
}

async function readShelf() {
  try {
    const shelf = await settled((database ?? (await openDatabase())).transaction("work").objectStore("work").getAll());
    update({ shelf: shelf.sort((a, b) => b.time - a.time) });
  } catch {
    update({ canKeep: false });
  }
}

// The transaction reads nothing and is committed at once, so a reload cannot cut it short.
async function writeShelf(added, removedIds) {
  const rest = state.shelf.filter(({ id }) => !removedIds.includes(id) && id !== added?.id);
  update({ shelf: added ? [added, ...rest] : rest });
  try {
    const transaction = (database ?? (await openDatabase())).transaction("work", "readwrite");
    for (const id of removedIds) transaction.objectStore("work").delete(id);
    if (added) transaction.objectStore("work").put(added);
    transaction.commit();
    await settled(transaction);
  } catch {
    update({ canKeep: false });
  }
}

function keep(work) {
  const uncorrected = state.shelf.filter((other) => other.id !== work.id && !hasCorrections(other));
  const removed = [work, ...uncorrected.slice(KEPT_WITHOUT_CORRECTIONS - 1)].map(({ id }) => id);
  writeShelf(Object.assign(work, { id: newId(), time: Date.now() }), removed);
}

const forget = (work) => writeShelf(null, [work.id]);

// Storage that is switched off throws.
function ifStorage(use) {
  try {
    return use();
  } catch {
    return null;
  }
}

// Earlier releases kept one text, in local storage.
function adoptOldDraft() {
  const text = ifStorage(() => localStorage.getItem("dialcoref draft"));
  if (!text?.trim() || !state.canKeep) return;
  keep(typedWork(text));
  localStorage.removeItem("dialcoref draft");
}

// Where this tab is, for a reload and for Back.
const rememberPlace = ({ work, settings }) => ifStorage(() => sessionStorage.setItem("dialcoref", JSON.stringify({ id: work.id, settings })));
const rememberedPlace = () => ifStorage(() => JSON.parse(sessionStorage.getItem("dialcoref")));
