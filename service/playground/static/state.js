// All that the page knows. Controls and results are drawn from it, and only `update` changes it.

const data = JSON.parse(byId("data").textContent);

const state = {
  // What is asked for.
  work: null, // A text with its corrections; see shelf.js.
  settings: { document: 0, compare: false, resolver: "model", w: 0.5, tau: 0.35, boost: 2 },
  // What came back: an indexed view, with its `annotation` and the `work` and `settings` it is of.
  shown: null,
  earlier: [], // For each correction that can be undone: what was `shown`, and the `corrections`.
  // Where the user is.
  selected: null, // A mention's key.
  chain: null, // An entity's id.
  hasSheet: false,
  showsSingletons: true,
  query: "",
  match: 0,
  format: "conll-ua",
  route: "rewrite",
  language: "curl",
  // What the browser keeps.
  shelf: [],
  canKeep: true,
  // What the page has to say.
  status: "",
  error: "",
  refusal: "", // Why a correction was not made.
  savingNote: "",
  isCorrecting: false,
  needsKey: false,
};

const drawings = [];

// Has `draw` called with the state after each update of one of these fields.
function draws(fields, draw) {
  drawings.push({ fields, draw });
}

function update(changes) {
  Object.assign(state, changes);
  for (const { fields, draw } of drawings) if (fields.some((field) => field in changes)) draw(state);
}

// The results are of another text than the form's.
const isStale = ({ shown, work }) => !shown || shown.work !== work;

function selectedMention({ shown, selected }) {
  const mention = shown?.mentions.get(selected);
  return mention?.box ? mention : null;
}

function select(key, hasSheet = state.hasSheet) {
  update({ selected: key, chain: null, hasSheet, refusal: "" });
}

const chainOf = (state) => selectedMention(state)?.entity ?? state.shown?.entities.find(({ id }) => id === state.chain);
