function candidateRow(name, score, className) {
  const row = element("li", `candidate ${className}`, element("span", "", name));
  row.append(element("span", "", score === null ? "ruled out" : score.toFixed(2)));
  if (score !== null) row.appendChild(element("div", "bar")).style.width = `${100 * score}%`;
  return row;
}

function keyVerdict(mention, { mentions, turnNumbers }) {
  const where = (other) => `“${other.text}” in turn ${turnNumbers.get(other.message)}`;
  const { gold } = mention;
  const antecedent = antecedentOf(mention, mentions);
  const ours = mention.isMissed ? "Missed." : antecedent ? `✗ Wrong: linked to ${where(antecedent)}.` : "✗ Wrong: not linked.";
  if (!gold) return `${ours} The key has no such mention.`;
  const link = gold.rank ? `links it to ${where(gold.entity.mentions[gold.rank - 1])}` : "starts with it";
  return `${ours} The key's entity “${gold.entity.name}” ${link}.`;
}

function drawWhy(mention, shown) {
  const panel = byId("why");
  if (!mention) {
    panel.replaceChildren(element("p", "note", "Select a mention to see what it could have referred to."));
    return;
  }
  const { entity, explanation } = mention;
  const isFirst = entity && mentionKey(entity.mentions[0]) === mention.key;
  const verdict = mention.isMissed ? "" : !entity ? " refers to nothing" : isFirst ? ` starts entity ${entity.label}` : ` is entity ${entity.label}, ${entity.name}`;
  panel.replaceChildren(element("p", "", element("b", "", `“${mention.text}”`), verdict));
  if (mention.head && entity?.type) panel.append(element("p", "note", `Type: ${entity.type} · head: “${mention.head.text}”`));
  if (isError(mention)) panel.append(element("p", "error", keyVerdict(mention, shown)));
  for (const { kind, target, is_in_file: isInFile } of mention.links ?? []) {
    panel.append(element("p", kind, `${isInFile ? "In the file, it" : "It"} ${RELATIONS[kind]} “${target.text}” in turn ${shown.turnNumbers.get(target.message)}.`));
  }
  if (!explanation) return;
  const rows = explanation.candidates.map(({ text, score, chosen, ruled_out: ruledOut }) =>
    candidateRow(chosen ? `★ ${text}` : text, ruledOut ? null : score, ruledOut ? "ruled-out" : chosen ? "winner" : ""),
  );
  if (explanation.new_entity !== null) {
    const row = candidateRow(`${isFirst ? "★ " : ""}(a new entity)`, explanation.new_entity, isFirst ? "winner" : "");
    rows.splice(isFirst ? 0 : rows.length, 0, row);
  }
  const facts = [plural(explanation.considered, "candidate")];
  if (explanation.lead !== null) facts.push(`the winner leads by ${explanation.lead.toFixed(2)}`);
  if (mention.confidence !== undefined) facts.push(`confidence ${mention.confidence.toFixed(2)}`);
  panel.append(element("ol", "", ...rows), element("p", "note", facts.join(" · ")));
}

function drawEntities(entities, showSingletons, onChoose) {
  const labels = new Map(entities.map((entity) => [entity.id, entity.label]));
  const list = document.createDocumentFragment();
  for (const entity of entities.filter((entity) => showSingletons || entity.isChain)) {
    const members = entity.members.map((id) => labels.get(id)).join(" + ");
    const name = entity.speaker ? `${entity.speaker} (speaker)` : entity.name + (members ? ` = ${members}` : "");
    const count = element("span", "note", `×${entity.mentions.length}`);
    entity.button = colour(element("button", "entity", element("span", "label", entity.label), element("span", "name", name), count), entity);
    entity.button.ariaPressed = "false";
    entity.button.addEventListener("click", () => onChoose(entity));
    list.append(element("li", "", entity.button));
  }
  byId("entities").replaceChildren(list);
}

function drawScores({ view: { answer, evaluation }, mentions }) {
  const scores = byId("scores");
  scores.replaceChildren(element("b", "", answer.model));
  byId("next-error").hidden = ![...mentions.values()].some(isError);
  if (!evaluation) return;
  const { conll, pronouns, pronouns_right: right } = evaluation;
  const [wrong, missed] = ["isWrong", "isMissed"].map((kind) => [...mentions.values()].filter((mention) => mention[kind]).length);
  scores.append(" · CoNLL F1 ", element("b", "", conll.toFixed(1)));
  if (pronouns) scores.append(" · pronouns ", element("b", "", `${right}/${pronouns} (${Math.round((100 * right) / pronouns)}%)`));
  scores.append(` · ${plural(wrong, "wrong link")}${wrong ? ", marked ✗" : ""} · ${missed} missed`);
}
