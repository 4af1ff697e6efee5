const VERDICTS = {
  standalone: "It needed nothing.",
  rewritten: "It now stands alone.",
  unsure: "It may still lean on the history, so fall back to something else.",
};
const KINDS = {
  complete: "a complete turn",
  social: "small talk, which needs no retrieval",
  follow_up: "a follow-up, which leans on the history",
  about_answer: "it works on the last answer, and needs no retrieval",
  unknown: "it points at something that the chat lacks",
  foreign: "it is not in English",
};

// `edits` are in order, and `draw` gives the nodes that stand for one.
function spliced(texts, edits, draw) {
  return texts.flatMap(({ part, content }, index) => {
    const nodes = index ? ["\n"] : [];
    let position = 0;
    for (const edit of edits.filter((edit) => (edit.part ?? null) === part)) {
      nodes.push(content.slice(position, edit.start), draw(edit));
      position = edit.end;
    }
    return [...nodes, content.slice(position)];
  });
}

function editRow(edit, shown) {
  const origins = edit.sources.map((source) => placeLink(source, shown));
  const what = edit.text ? `“${edit.text}” became “${edit.replacement}”` : `“${edit.replacement.trim()}” was added`;
  return element("li", "", what, ...origins.flatMap((origin, index) => [index ? " and " : ", from ", origin]));
}

function doubtRow({ text, candidates }, texts) {
  const guesses = candidates.map((candidate) => `${candidate.text} (${candidate.confidence.toFixed(2)})`);
  const what = texts.some(({ content }) => content.trim() === text) ? "the whole turn" : text ? `“${text}”` : "what to add";
  return element("li", "", `Unsure of ${what}${guesses.length ? `. Candidates: ${guesses.join(", ")}` : ""}`);
}

function drawRewrite({ shown }) {
  const { model, rewrite, texts } = shown.view;
  byId("rewrite-card").hidden = !rewrite;
  byId("no-rewriter").hidden = Boolean(rewrite) || !model;
  if (!rewrite) return;
  const own = texts.filter((text) => text.message === rewrite.message);
  byId("before").replaceChildren(...spliced(own, rewrite.edits, (edit) => (edit.text ? element("del", "", edit.text) : "")));
  byId("rewrite").replaceChildren(...spliced(own, rewrite.edits, (edit) => element("ins", "", edit.replacement)));
  Object.assign(byId("verdict"), { textContent: rewrite.verdict, className: `verdict ${rewrite.verdict}` });
  byId("verdict-note").textContent = `${VERDICTS[rewrite.verdict]} Confidence ${rewrite.confidence.toFixed(2)}.`;
  byId("kind").hidden = !rewrite.kind;
  if (rewrite.kind) byId("kind").replaceChildren("Kind ", element("code", "", rewrite.kind), `: ${KINDS[rewrite.kind]}.`);
  byId("edits").replaceChildren(...rewrite.edits.map((edit) => editRow(edit, shown)), ...rewrite.unresolved.map((doubt) => doubtRow(doubt, own)));
}
