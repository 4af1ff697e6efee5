const GOLDEN_ANGLE = 137.5;

// Numbers the entities, chains first, and joins each mention to its entity and its error.
function indexView(view) {
  const isChain = (entity) => entity.mentions.length > 1 || entity.members.length > 0;
  const all = view.answer.entities;
  const entities = [...all.filter(isChain), ...all.filter((entity) => !isChain(entity))].map(
    (entity, index) => ({ ...entity, label: String(index + 1), isChain: isChain(entity), hue: 215 + index * GOLDEN_ANGLE }),
  );
  const wrong = new Map((view.evaluation?.wrong ?? []).map((link) => [mentionKey(link.mention), link]));
  const mentions = new Map();
  const add = (mention, entity) => {
    const key = mentionKey(mention);
    mentions.set(key, { ...mention, key, entity, wrong: wrong.get(key) });
  };
  for (const entity of entities) for (const mention of entity.mentions) add(mention, entity);
  for (const mention of view.answer.non_referring) add(mention, null);
  return { view, entities, mentions };
}

function colour(node, entity) {
  node.classList.add(entity?.isChain ? "coloured" : "lone");
  if (entity?.isChain) node.style.setProperty("--hue", entity.hue);
  return node;
}

function mentionBox(mention) {
  const { entity } = mention;
  const box = colour(element("span", "mention"), entity);
  box.classList.toggle("non-referring", !entity);
  box.classList.toggle("wrong", Boolean(mention.wrong));
  Object.assign(box.dataset, { key: mention.key, label: entity?.label ?? "∅" });
  box.tabIndex = -1;
  box.role = "button";
  const meaning = entity ? `entity ${entity.label}, ${entity.name}` : "refers to nothing";
  box.ariaLabel = `${mention.text}: ${meaning}${mention.wrong ? ", wrong link" : ""}`;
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

function drawDialogue({ view, mentions }, showSingletons) {
  for (const mention of mentions.values()) mention.box = null;
  const shown = [...mentions.values()].filter((m) => showSingletons || m.entity?.isChain || m.wrong);
  const byText = Map.groupBy(shown, textKey);
  const speakers = [...new Set(view.texts.map((text) => text.speaker).filter(Boolean))];
  const turns = document.createDocumentFragment();
  for (const text of view.texts) {
    const side = speakers.indexOf(text.speaker) % 2 === 1 ? "turn reply" : "turn";
    const words = bubble(text.content, byText.get(textKey(text)) ?? []);
    turns.append(element("li", side, element("div", "speaker", text.speaker ?? ""), words));
  }
  byId("dialogue").replaceChildren(turns);
}
