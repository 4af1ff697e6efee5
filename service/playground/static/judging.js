// The link that is drawn for a mention: to the chosen candidate, else to the mention before it.
function antecedentOf(mention, mentions) {
  const chosen = mention.explanation?.candidates.find((candidate) => candidate.chosen);
  const before = chosen ?? mention.entity?.mentions[mention.rank - 1];
  return before && mentions.get(mentionKey(before));
}

// Where the key would have it point instead.
const keyAntecedentOf = (mention) => (isError(mention) && mention.gold?.entity.mentions[mention.gold.rank - 1]) || null;

// Marks each mention whose drawn link the key contradicts, and adds the key's mentions that were missed.
function judge(mentions, goldEntities) {
  const gold = new Map();
  for (const entity of goldEntities) {
    entity.mentions.forEach((mention, rank) => gold.set(mentionKey(mention), { mention, entity, rank }));
  }
  for (const mention of mentions.values()) {
    const own = (mention.gold = gold.get(mention.key));
    const antecedent = antecedentOf(mention, mentions);
    if (antecedent) mention.isWrong = !own || own.entity !== gold.get(antecedent.key)?.entity;
    else mention.isWrong = Boolean(own) && (own.rank > 0 || !mention.entity);
  }
  for (const [key, own] of gold) {
    if (!mentions.has(key)) mentions.set(key, { ...own.mention, key, gold: own, isMissed: true });
  }
}

const isError = (mention) => mention.isWrong || mention.isMissed;
