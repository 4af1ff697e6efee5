const GOLDEN_ANGLE = 137.5;

const titleOf = ({ speaker, name }) => (speaker ? `${speaker} (speaker)` : name);

// Numbers the entities as a saved table does, and joins each mention to its entity and its error.
function indexView(view) {
  let chains = 0;
  const entities = view.entities.map((entity, index) => {
    const isChain = entity.mentions.length > 1 || entity.members.length > 0;
    return { ...entity, label: String(index + 1), title: titleOf(entity), isChain, hue: isChain && 215 + chains++ * GOLDEN_ANGLE };
  });
  const mentions = new Map();
  const add = (mention, entity, rank) => mentions.set(mentionKey(mention), { ...mention, key: mentionKey(mention), entity, rank });
  for (const entity of entities) entity.mentions.forEach((mention, rank) => add(mention, entity, rank));
  for (const mention of view.non_referring) add(mention, null, 0);
  if (view.evaluation) judge(mentions, view.evaluation.gold);
  for (const [key, links] of Map.groupBy(view.links, (link) => mentionKey(link.mention))) Object.assign(mentions.get(key) ?? {}, { links });
  const turnNumbers = new Map([...new Set(view.texts.map((text) => text.message))].map((message, index) => [message, index + 1]));
  return { view, entities, mentions, turnNumbers };
}

function colour(node, entity) {
  node.classList.add(entity?.isChain ? "coloured" : "lone");
  if (entity?.isChain) node.style.setProperty("--hue", entity.hue);
  return node;
}

function mentionBox(mention) {
  const { entity } = mention;
  const box = colour(element("span", "mention"), entity);
  box.classList.toggle("non-referring", !entity && !mention.isMissed);
  box.classList.toggle("wrong", Boolean(mention.isWrong));
  box.classList.toggle("related", Boolean(mention.links));
  box.classList.toggle("missed", Boolean(mention.isMissed));
  Object.assign(box.dataset, { key: mention.key, label: entity?.label ?? (mention.isMissed ? "missed" : "∅") });
  box.tabIndex = -1;
  box.role = "button";
  const meaning = entity ? `${entity.title}, entity ${entity.label}` : mention.isMissed ? "missed" : "refers to nothing";
  box.ariaLabel = `${mention.text}: ${meaning}${mention.isWrong ? ", wrong link" : ""}`;
  box.title = meaning;
  mention.box = box;
  return box;
}

function bubble(content, mentions) {
  const open = [{ node: element("div", "bubble"), end: content.length }];
  let position = 0;
  const writeUntil = (end) => {
    if (end > position) open.at(-1).node.append(content.slice(position, end));
    position = Math.max(position, end);
  };
  const closeUntil = (start) => {
    while (open.length > 1 && open.at(-1).end <= start) {
      writeUntil(open.at(-1).end);
      open.pop();
    }
    writeUntil(start);
  };
  for (const mention of mentions.sort((a, b) => a.start - b.start || b.end - a.end)) {
    closeUntil(mention.start);
    const node = mentionBox(mention);
    open.at(-1).node.append(node);
    // Boxes can only nest, so a crossing mention from a file ends with the one around it.
    open.push({ node, end: Math.min(mention.end, open.at(-1).end) });
  }
  closeUntil(content.length);
  return open[0].node;
}

function drawDialogue({ shown: { view, mentions, turnNumbers }, showsSingletons }) {
  for (const mention of mentions.values()) mention.box = null;
  const shown = [...mentions.values()].filter((m) => showsSingletons || m.entity?.isChain || isError(m) || m.links);
  const byText = Map.groupBy(shown, textKey);
  const speakers = [...new Set(view.texts.map((text) => text.speaker).filter(Boolean))];
  const turns = document.createDocumentFragment();
  for (const text of view.texts) {
    const side = speakers.indexOf(text.speaker) % 2 === 1 ? "turn reply" : "turn";
    const words = bubble(text.content, byText.get(textKey(text)) ?? []);
    const about = [element("span", "number", turnNumbers.get(text.message)), element("span", "speaker", text.speaker ?? ""), text.time ?? ""];
    turns.appendChild(element("li", side, element("div", "about", ...about), words)).dataset.text = textKey(text);
  }
  byId("dialogue").replaceChildren(turns);
}
