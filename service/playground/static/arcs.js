const RELATIONS = { "bridges-to": "bridges to", "stands-for": "stands for" };

// The middle of the top edge of a box's or range's first line, relative to the stage.
function anchor(box) {
  const stage = byId("stage").getBoundingClientRect();
  const line = box.getClientRects()[0];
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

function drawArcs(mention, mentions) {
  const layer = byId("arcs");
  layer.replaceChildren();
  if (!mention?.box) return;
  const from = anchor(mention.box);
  for (const { kind, target } of mention.links ?? []) {
    const to = anchor(rangeOf(target));
    layer.append(svgElement("path", { d: arcShape(from, to), class: kind, "stroke-width": 2 }));
    layer.appendChild(svgElement("text", { x: to.x, y: to.y - 5, class: kind })).textContent = RELATIONS[kind];
  }
  const candidates = [...(mention.explanation?.candidates ?? [])];
  const antecedent = antecedentOf(mention, mentions);
  // "I" can go to its speaker's entity although no candidate of that entity is listed.
  if (antecedent && !candidates.some(({ chosen }) => chosen)) candidates.unshift({ ...antecedent, score: mention.confidence ?? 1, chosen: true });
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
    if (chosen) {
      const label = svgElement("text", { x: to.x, y: to.y - 5 });
      label.textContent = `★ ${score.toFixed(2)}`;
      layer.append(label);
    }
  }
}
