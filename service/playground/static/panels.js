function chooseEntity(entity) {
  const wasChosen = chainOf(state) === entity;
  update({ selected: null, chain: wasChosen ? null : entity.id });
  if (!wasChosen) reveal(entity.mentions[0]);
}

function drawEntities({ shown: { entities }, showsSingletons }) {
  const labels = new Map(entities.map((entity) => [entity.id, entity.label]));
  const list = document.createDocumentFragment();
  const listed = [...entities.filter((entity) => entity.isChain), ...entities.filter((entity) => showsSingletons && !entity.isChain)];
  for (const entity of listed) {
    const members = entity.members.map((id) => labels.get(id)).join(" + ");
    const name = element("span", "name", entity.title + (members ? ` = ${members}` : ""));
    const count = element("span", "note", `×${entity.mentions.length}`);
    entity.button = colour(element("button", "entity", element("span", "label", entity.label), name, count), entity);
    entity.button.ariaPressed = "false";
    entity.button.addEventListener("click", () => chooseEntity(entity));
    list.append(element("li", "", entity.button));
  }
  byId("entities").replaceChildren(list);
}

function drawScores({ shown: { view, mentions, work, settings } }) {
  const scores = byId("scores");
  scores.replaceChildren(element("b", "", view.model ?? ownName(work, settings.document)));
  byId("next-error").hidden = ![...mentions.values()].some(isError);
  if (!view.evaluation) return;
  const { conll, pronouns, pronouns_right: right } = view.evaluation;
  const [wrong, missed] = ["isWrong", "isMissed"].map((kind) => [...mentions.values()].filter((mention) => mention[kind]).length);
  if (work) scores.append(` against ${ownName(work, settings.document).toLowerCase()}`);
  scores.append(" · CoNLL F1 ", element("b", "", conll.toFixed(1)));
  if (pronouns) scores.append(" · pronouns ", element("b", "", `${right}/${pronouns} (${Math.round((100 * right) / pronouns)}%)`));
  scores.append(` · ${plural(wrong, "wrong link")}${wrong ? ", marked ✗" : ""} · ${missed} missed`);
}
