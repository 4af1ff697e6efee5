function candidateRow(name, score, className) {
  const row = element("li", `candidate ${className}`, element("span", "", name));
  row.append(element("span", "", score === null ? "ruled out" : score.toFixed(2)));
  if (score !== null) row.appendChild(element("div", "bar")).style.width = `${100 * score}%`;
  return row;
}

function drawWhy(mention) {
  const panel = byId("why");
  if (!mention) {
    panel.replaceChildren(element("p", "note", "Select a mention to see what it could have referred to."));
    return;
  }
  const { entity, explanation, wrong } = mention;
  const isFirst = entity && mentionKey(entity.mentions[0]) === mention.key;
  const verdict = !entity ? " refers to nothing" : isFirst ? ` starts entity ${entity.label}` : ` is entity ${entity.label}, ${entity.name}`;
  panel.replaceChildren(element("p", "", element("b", "", `“${mention.text}”`), verdict));
  if (wrong) {
    const gold = wrong.gold_antecedent;
    const right = gold ? `links it to “${gold.text}” in turn ${gold.message + 1}` : "links it to nothing earlier";
    panel.append(element("p", "error", `✗ Wrong: the gold annotation ${right}.`));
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
  if (explanation.margin !== null) facts.push(`margin ${explanation.margin.toFixed(2)}`);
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

function drawScores({ answer, evaluation }) {
  const scores = byId("scores");
  scores.replaceChildren(element("b", "", answer.model));
  if (!evaluation) return;
  const { conll, pronouns, pronouns_right: right, wrong } = evaluation;
  scores.append(" · CoNLL F1 ", element("b", "", conll.toFixed(1)));
  if (pronouns) scores.append(" · pronouns ", element("b", "", `${right}/${pronouns} (${Math.round((100 * right) / pronouns)}%)`));
  scores.append(` · ${plural(wrong.length, "wrong link")}${wrong.length ? ", marked ✗" : ""}`);
}

function drawRewrite({ rewrite, texts }) {
  byId("rewrite-box").hidden = !rewrite;
  if (!rewrite) return;
  const original = texts.at(-1).content;
  const parts = [];
  let position = 0;
  for (const edit of rewrite.edits) {
    parts.push(original.slice(position, edit.start), element("ins", "", edit.replacement));
    position = edit.end;
  }
  parts.push(original.slice(position));
  const left = rewrite.unresolved.map((span) => `“${span.text}”`).join(", ");
  if (left) parts.push(element("span", "note", `\nLeft unresolved: ${left}`));
  byId("rewrite").replaceChildren(...parts);
}

function drawCurl({ texts }, salience, needsKey) {
  const messages = texts.map(({ speaker, content }) => `  ${JSON.stringify({ name: speaker ?? undefined, content })}`);
  const options = salience ? `, "salience": ${JSON.stringify(salience)}` : "";
  const body = `{"explain": true${options}, "messages": [\n${messages.join(",\n")}\n]}`;
  const key = needsKey ? ' -H "Authorization: Bearer $DIALCOREF_API_KEY"' : "";
  const address = new URL("v1/resolve", location.href);
  byId("curl").textContent = `curl ${address}${key} -H 'Content-Type: application/json' --data-binary @- <<'JSON'\n${body}\nJSON`;
}
