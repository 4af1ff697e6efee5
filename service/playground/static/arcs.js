const RELATIONS = { "bridges-to": "bridges to", "stands-for": "stands for" };

// The middle of the top edge of a box's or range's first line, relative to the stage.
function anchor(box) {
  const stage = byId("stage").getBoundingClientRect();
  const line = box.getClientRects()[0] ?? stage;
  return { x: line.left + line.width / 2 - stage.left, y: line.top - stage.top, height: line.height };
}

function arcShape(from, to) {
  if (Math.abs(from.y - to.y) < from.height) {
    const top = Math.min(from.y, to.y) - Math.min(34, 12 + Math.abs(from.x - to.x) / 10);
    return `M${from.x},${from.y} C${from.x},${top} ${to.x},${top} ${to.x},${to.y}`;
  }
  const [start, end] = from.y > to.y ? [from.y, to.y + to.height] : [from.y + from.height, to.y];
  const middle = (start + end) / 2;
  return `M${from.x},${start} C${from.x},${middle} ${to.x},${middle} ${to.x},${end}`;
}

// Labels that end at the same words stand above one another.
function addLabel(parent, { x, y }, text, className = "") {
  const below = [...byId("arcs").querySelectorAll("text")].filter((other) => Math.abs(other.getAttribute("x") - x) < 40 && Math.abs(other.getAttribute("y") - y) < 8);
  parent.appendChild(svgElement("text", { x, y, dy: -5 - 11 * below.length, class: className })).textContent = text;
}

// A link that is no candidate's. A click on it leads to its far end.
function labelledArc(from, target, kind, label) {
  const to = anchor(rangeOf(target));
  const group = svgElement("g", {});
  group.append(svgElement("path", { d: arcShape(from, to), class: kind, "stroke-width": 2.5 }));
  addLabel(group, to, label, kind);
  group.addEventListener("click", () => pointAt(target));
  return group;
}

function drawArcs(state) {
  const [layer, mention] = [byId("arcs"), selectedMention(state)];
  layer.replaceChildren();
  if (!mention) return;
  const [from, { mentions }] = [anchor(mention.box), state.shown];
  for (const { kind, target } of mention.links ?? []) layer.append(labelledArc(from, target, kind, RELATIONS[kind]));
  if (keyAntecedentOf(mention)) layer.append(labelledArc(from, keyAntecedentOf(mention), "key", "key"));
  const candidates = [...(mention.explanation?.candidates ?? [])];
  const antecedent = antecedentOf(mention, mentions);
  // A file's link has no score, and "I" can go to its speaker's entity although no candidate of that entity is listed.
  const isWeighed = candidates.some(({ chosen }) => chosen);
  if (antecedent && !isWeighed) candidates.unshift({ ...antecedent, score: 0.6, chosen: true });
  // Weakest first, so that the winner is drawn on top.
  for (const candidate of candidates.toReversed()) {
    const box = mentions.get(mentionKey(candidate))?.box;
    if (!box) continue;
    const to = anchor(box);
    const { score, chosen, ruled_out: ruledOut } = candidate;
    layer.append(
      svgElement("path", {
        d: arcShape(from, to),
        "data-to": box.dataset.key,
        class: ruledOut ? "ruled-out" : chosen ? "winner" : "candidate",
        "stroke-width": ruledOut ? 1 : 1 + 4 * score,
        "stroke-opacity": ruledOut ? 0.7 : (chosen ? 0.5 : 0.2) + 0.5 * score,
      }),
    );
    if (chosen) addLabel(layer, to, isWeighed ? `★ ${score.toFixed(2)}` : "★");
  }
}
