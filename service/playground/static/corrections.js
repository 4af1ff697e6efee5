// Each correction makes a new list of entities, in the shape that the server takes back.

function entitiesOf({ answer }) {
  const others = answer.non_referring.map((mention) => ({ id: mentionKey(mention), mentions: [mention], members: [], referring: false }));
  const bare = ({ message, part, start, end, confidence, head }) => ({ message, part, start, end, confidence, head });
  const links = new Map();
  for (const { anaphor, anchor } of answer.bridging ?? []) links.set(mentionKey(anaphor), { anchor: bare(anchor) });
  for (const { anaphor, antecedents } of answer.deixis ?? []) links.set(mentionKey(anaphor), { ...links.get(mentionKey(anaphor)), antecedents: antecedents.map(bare) });
  const linked = (mention) => ({ ...bare(mention), ...links.get(mentionKey(mention)) });
  return [...answer.entities, ...others].map((entity) => ({ ...entity, mentions: entity.mentions.map(linked) }));
}

const newId = (entities) => `new-${Math.max(0, ...entities.map(({ id }) => Number(/^new-(\d+)$/.exec(id)?.[1] ?? 0))) + 1}`;
const byPerson = ({ message, part, start, end }) => ({ message, part, start, end, confidence: 1 });

function without(entities, mentions) {
  const keys = new Set(mentions.map(mentionKey));
  return entities.map((entity) => ({ ...entity, mentions: entity.mentions.filter((mention) => !keys.has(mentionKey(mention))) }));
}

// With no `id`, the mentions become an entity of their own.
function moved(entities, mentions, id) {
  const rest = without(entities, mentions);
  const known = new Map(entities.flatMap((entity) => entity.mentions.map((mention) => [mentionKey(mention), mention])));
  const added = mentions.map((mention) => ({ ...known.get(mentionKey(mention)), ...byPerson(mention) }));
  if (!id) return [...rest, { id: newId(entities), mentions: added, members: [] }];
  return rest.map((entity) => (entity.id === id ? { ...entity, mentions: [...entity.mentions, ...added] } : entity));
}

function merged(entities, source, id) {
  return moved(entities, source.mentions, id).map((entity) => {
    const members = [...entity.members, ...(entity.id === id ? source.members : [])].map((member) => (member === source.id ? id : member));
    return { ...entity, members: entity.id === source.id ? [] : members.filter((member) => member !== entity.id) };
  });
}

// The words that the user has selected in one bubble, or null.
function selectedSpan() {
  const selection = getSelection();
  if (selection.isCollapsed) return null;
  const range = selection.getRangeAt(0);
  const turn = range.startContainer.parentElement?.closest(".turn");
  const bubble = turn?.querySelector(".bubble");
  if (!bubble?.contains(range.endContainer) || !bubble.contains(range.startContainer)) return null;
  const before = new Range();
  before.setStart(bubble, 0);
  before.setEnd(range.startContainer, range.startOffset);
  const [message, part] = turn.dataset.text.split(".");
  const start = before.toString().length;
  return { message: Number(message), part: part ? Number(part) : undefined, start, end: start + range.toString().length };
}

// The model's candidates stay in view for each mention whose link the corrections have left.
function keepExplanations(view, earlier) {
  const ids = (answer) => new Map(answer.entities.flatMap((entity) => entity.mentions.map((mention) => [mentionKey(mention), entity.id])));
  const now = ids(view.answer);
  const explanations = new Map(earlier.answer.entities.flatMap((entity) => entity.mentions.map((m) => [mentionKey(m), m.explanation])));
  for (const entity of view.answer.entities) {
    entity.mentions.forEach((mention, rank) => {
      const explanation = explanations.get(mentionKey(mention));
      const chosen = explanation?.candidates.find((candidate) => candidate.chosen);
      if (explanation && (chosen ? now.get(mentionKey(chosen)) === entity.id : rank === 0)) mention.explanation = explanation;
    });
  }
  return view;
}

function drawCorrections(mention, shown, apply) {
  const panel = byId("correct-mention");
  panel.hidden = !mention;
  if (!mention) return;
  const { entity } = mention;
  const others = shown.entities.filter((other) => other !== entity);
  const likely = mention.explanation?.candidates.map((candidate) => shown.mentions.get(mentionKey(candidate))?.entity) ?? [];
  const listed = new Set([...likely.filter((other) => others.includes(other)), ...others]);
  const target = byId("target");
  target.replaceChildren(...[...listed].map((other) => new Option(`${other.label} ${other.name}`, other.id)), new Option("a new entity", ""));
  const change = (make) => () => apply(make(entitiesOf(shown.view)), mention.key);
  const actions = [button(mention.isMissed ? "Add there" : "Move there", change((all) => moved(all, [mention], target.value)))];
  if (entity) actions.push(button("Merge with it", change((all) => (target.value ? merged(all, entity, target.value) : all))));
  if (mention.rank > 0) actions.push(button("Split from here", change((all) => moved(all, entity.mentions.slice(mention.rank)))));
  if (!mention.isMissed) actions.push(button("Delete", change((all) => without(all, [mention]))));
  byId("actions").replaceChildren(...actions);
}
