// Moving about the dialogue by pointer, by keyboard and by search.

const TALLEST_MARKER = 120;
const boxesInOrder = () => [...document.querySelectorAll(".mention")];

// Scrolls to some words, which may be deep in a long turn, by way of a marker laid over them.
function reveal(place) {
  const [words, stage] = [rangeOf(place).getBoundingClientRect(), byId("stage").getBoundingClientRect()];
  const box = { left: words.left - stage.left, top: words.top - stage.top, width: words.width, height: Math.min(words.height, TALLEST_MARKER) };
  for (const [side, pixels] of Object.entries(box)) byId("marker").style[side] = `${pixels}px`;
  byId("marker").scrollIntoView({ block: "nearest" });
}

function pointAt(place) {
  reveal(place);
  byId("marker").animate({ opacity: [0.8, 0] }, 1500);
}

function placeLink(place, { turnNumbers }, className = "") {
  const link = Object.assign(element("a", className, `“${place.text}” in turn ${turnNumbers.get(place.message)}`), { href: "#" });
  link.addEventListener("click", (event) => {
    event.preventDefault();
    pointAt(place);
  });
  return link;
}

function goTo(box) {
  if (!box) return;
  select(box.dataset.key, true);
  const mention = selectedMention(state);
  // In this order, both are in view if they fit.
  for (const place of [keyAntecedentOf(mention), mention].filter(Boolean)) reveal(place);
  box.focus({ preventScroll: true });
}

// The next mention that fits, after the selected one; it wraps around.
function step(fits, backwards) {
  const boxes = backwards ? boxesInOrder().reverse() : boxesInOrder();
  const at = boxes.findIndex((box) => box.dataset.key === state.selected) + 1;
  goTo([...boxes.slice(at), ...boxes.slice(0, at)].find((box) => fits(state.shown.mentions.get(box.dataset.key))));
}

function moveSelection(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const boxes = boxesInOrder();
  const at = boxes.indexOf(event.target);
  const targets = { ArrowLeft: at - 1, ArrowUp: at - 1, ArrowRight: at + 1, ArrowDown: at + 1, Home: 0, End: boxes.length - 1, Enter: at, " ": at };
  if (event.key === "Escape") select(null);
  if (!boxes[targets[event.key]]) return;
  event.preventDefault();
  goTo(boxes[targets[event.key]]);
}

function shortcut(event) {
  if (isStale(state) || event.target.matches("textarea, select, input:not([type=checkbox], [type=radio])")) return;
  const key = (event.ctrlKey || event.metaKey ? "^" : "") + event.key.toLowerCase();
  const chain = chainOf(state);
  const action = {
    e: () => step(isError, event.shiftKey),
    n: () => chain && step((mention) => mention.entity === chain, event.shiftKey),
    "/": () => byId("search").focus(),
    "^z": () => byId("undo").click(),
  }[key];
  if (!action || event.altKey) return;
  event.preventDefault();
  action();
}

function clickDialogue({ target }) {
  if (!getSelection().isCollapsed) return;
  select(target.closest(".mention")?.dataset.key, true);
  const isSheetUp = getComputedStyle(byId("sheet")).position === "fixed";
  if (isSheetUp) reveal(selectedMention(state));
}

function matchesOf({ shown, query }) {
  const pattern = new RegExp(query.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "gi");
  const matches = ({ message, part, content }) =>
    [...content.matchAll(pattern)].map((match) => ({ message, part: part ?? undefined, start: match.index, end: match.index + match[0].length }));
  return query ? shown.view.texts.flatMap(matches) : [];
}

const currentMatch = (state) => matchesOf(state)[state.match];

function drawMatch(state) {
  const found = matchesOf(state);
  byId("matches").textContent = state.query ? `${Math.min(state.match + 1, found.length)} of ${found.length}` : "";
  CSS.highlights?.delete("match");
  if (found[state.match]) CSS.highlights?.set("match", new Highlight(rangeOf(found[state.match])));
}

function search(changes) {
  update(changes);
  const match = currentMatch(state);
  if (match) reveal(match);
}

function nextMatch({ key, shiftKey }) {
  const count = key === "Enter" && matchesOf(state).length;
  if (count) search({ match: (state.match + count + (shiftKey ? -1 : 1)) % count });
}

function listenToNavigation() {
  on("dialogue", "click", clickDialogue);
  on("dialogue", "keydown", moveSelection);
  on("next-error", "click", () => step(isError));
  on("search", "input", ({ target }) => search({ query: target.value, match: 0 }));
  on("search", "keydown", nextMatch);
  document.addEventListener("keydown", shortcut);
}
