// The panel that says what the selected mention refers to, and what else it could have.

const NEGLIGIBLE = 0.005;

// What a mention could have joined, best first: { entity, score, candidates }. A new entity is null.
function choicesOf({ explanation }, { mentions }) {
  const { candidates, sums } = explanation;
  const choices = new Map();
  const choiceAt = (place) => {
    const entity = place && mentions.get(mentionKey(place))?.entity;
    if (!choices.has(entity)) choices.set(entity, { entity, score: 0, candidates: [] });
    return choices.get(entity);
  };
  for (const { first_mention: first, score } of sums) choiceAt(first).score += score;
  for (const candidate of candidates.filter((candidate) => !candidate.ruled_out)) {
    const choice = choiceAt(candidate);
    choice.candidates.push(candidate);
    if (!sums.length) choice.score = Math.max(choice.score, candidate.score);
  }
  if (explanation.new_entity !== null) choiceAt(null);
  choices.delete(undefined); // Mentions that have been deleted.
  return [...choices.values()].sort((a, b) => b.score - a.score);
}

const scoreRow = (className, name, score) => element("div", className, element("span", "", name), element("span", "score", score));

function choiceRow({ entity, score, candidates }, isWinner, isSummed, shown) {
  const name = `${isWinner ? "★ " : ""}${entity ? `${entity.label} · ${entity.title}` : "a new entity"}`;
  const row = element("li", isWinner ? "winner" : "", scoreRow("choice", name, score.toFixed(2)));
  row.appendChild(element("div", "bar")).style.width = `${100 * score}%`;
  row.append(...candidates.map((candidate) => scoreRow("candidate", placeLink(candidate, shown), candidate.score.toFixed(2))));
  const rest = candidates.reduce((sum, candidate) => sum - candidate.score, score);
  if (entity && isSummed && Math.abs(rest) >= NEGLIGIBLE) {
    row.append(scoreRow("candidate", rest > 0 ? "other mentions, or who speaks" : "who speaks, or a contrast", `${rest > 0 ? "+" : "−"}${Math.abs(rest).toFixed(2)}`));
  }
  return row;
}

function weighing(mention, shown) {
  const { candidates, considered, sums, lead } = mention.explanation;
  const choices = choicesOf(mention, shown).filter(({ score }, rank) => rank < 2 || score >= NEGLIGIBLE);
  const winner = mention.rank ? mention.entity : null;
  const rows = choices.map((choice) => choiceRow(choice, choice.entity === winner, sums.length > 0, shown));
  const ruledOut = candidates.filter((candidate) => candidate.ruled_out);
  rows.push(...ruledOut.map((candidate) => element("li", "ruled-out", scoreRow("candidate", placeLink(candidate, shown), "ruled out"))));
  const facts = [plural(considered, "candidate")];
  if (lead !== null) {
    const [best, second] = [0, 1].map((rank) => Number((choices[rank]?.score ?? 0).toFixed(2))); // As the rows have them.
    facts.push(`the winner leads by ${(best - second).toFixed(2)}`);
  }
  if (mention.confidence !== undefined) facts.push(`confidence ${mention.confidence.toFixed(2)}`);
  const rule = sums.length ? "An entity scores the sum of its mentions." : "An entity scores as its best mention.";
  return [element("ol", "", ...rows), element("p", "note", `${choices.length ? `${rule} ` : ""}${facts.join(" · ")}`)];
}

function keyVerdict(mention, shown) {
  const { gold } = mention;
  const antecedent = antecedentOf(mention, shown.mentions);
  const ours = mention.isMissed ? ["Missed."] : antecedent ? ["✗ Wrong: linked to ", placeLink(antecedent, shown), "."] : ["✗ Wrong: not linked."];
  if (!gold) return [...ours, " The key has no such mention."];
  const link = gold.rank ? ["links it to ", placeLink(keyAntecedentOf(mention), shown, "key")] : ["starts with it"];
  return [...ours, ` The key's entity “${titleOf(gold.entity)}” `, ...link, "."];
}

function meaningOf({ entity, rank, isMissed }) {
  if (!entity) return isMissed ? [] : [" refers to nothing"];
  if (!rank && !entity.speaker) return [` starts entity\u00a0${entity.label}`];
  return [" is ", element("b", "", entity.title), `, entity\u00a0${entity.label}`];
}

function drawWhy(state) {
  const [panel, mention, { shown }] = [byId("why"), selectedMention(state), state];
  if (!mention) return panel.replaceChildren(element("p", "note", "Select a mention to see what it could have referred to."));
  const { entity, explanation } = mention;
  const antecedent = antecedentOf(mention, shown.mentions);
  panel.replaceChildren(element("p", "", element("b", "", `“${mention.text}”`), ` in turn ${shown.turnNumbers.get(mention.message)}`, ...meaningOf(mention)));
  if (isError(mention)) panel.append(element("p", "error", ...keyVerdict(mention, shown)));
  if (mention.head && entity?.type) panel.append(element("p", "note", `Type: ${entity.type} · head: “${mention.head.text}”`));
  for (const { kind, target, is_in_key: isInKey } of mention.links ?? []) {
    panel.append(element("p", kind, `${isInKey ? "In the key, it" : "It"} ${RELATIONS[kind]} `, placeLink(target, shown), "."));
  }
  const isListed = explanation?.candidates.some(({ chosen }) => chosen);
  if (antecedent && !isListed && !isError(mention)) panel.append(element("p", "note", "It follows ", placeLink(antecedent, shown), "."));
  if (explanation) panel.append(...weighing(mention, shown));
  for (const box of [byId("sheet"), byId("side")]) box.scrollTop = 0;
}
