// Moving about the dialogue by keyboard and by search.

const boxesInOrder = () => [...document.querySelectorAll(".mention")];

function goTo(box) {
  if (!box) return;
  select(box.dataset.key);
  box.focus();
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
  if (!state.shown || event.target.matches("textarea, select, input:not([type=checkbox], [type=radio])")) return;
  const key = (event.ctrlKey || event.metaKey ? "^" : "") + event.key.toLowerCase();
  const { chain } = state;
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

const search = { found: [], at: -1 };

// The match `offset` after the one that is shown. It can be made a mention.
function showMatch(offset) {
  const { found } = search;
  search.at = found.length ? (search.at + offset + found.length) % found.length : -1;
  byId("matches").textContent = byId("search").value ? `${search.at + 1} of ${found.length}` : "";
  const match = found[search.at];
  CSS.highlights?.delete("match");
  if (!match) return;
  CSS.highlights?.set("match", new Highlight(rangeOf(match)));
  turnOf(match).scrollIntoView({ block: "nearest" });
}

function runSearch() {
  const query = byId("search").value;
  const pattern = new RegExp(query.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "gi");
  const matches = ({ message, part, content }) =>
    [...content.matchAll(pattern)].map((match) => ({ message, part: part ?? undefined, start: match.index, end: match.index + match[0].length }));
  Object.assign(search, { found: query ? state.shown.view.texts.flatMap(matches) : [], at: -1 });
  showMatch(1);
}
