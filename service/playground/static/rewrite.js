const VERDICTS = {
  standalone: "It needed nothing.",
  rewritten: "It now stands alone.",
  unsure: "It may still lean on the history, so fall back to something else.",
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

function editRow(edit, { turnNumbers }) {
  const origins = edit.sources.map((source) =>
    button(`“${source.text}” in turn ${turnNumbers.get(source.message)}`, () => showTurn(source), "link"),
  );
  const what = edit.text ? `“${edit.text}” became “${edit.replacement}”` : `“${edit.replacement.trim()}” was added`;
  return element("li", "", what, ...origins.flatMap((origin, index) => [index ? " and " : ", from ", origin]));
}

function doubtRow({ text, candidates }) {
  const guesses = candidates.map((candidate) => `${candidate.text} (${candidate.confidence.toFixed(2)})`);
  return element("li", "", `Unsure of “${text}”${guesses.length ? `. Candidates: ${guesses.join(", ")}` : ""}`);
}

function showTurn(place) {
  const turn = turnOf(place);
  turn.scrollIntoView({ block: "center" });
  turn.animate({ opacity: [0.2, 1] }, 700);
}

function drawRewrite(shown) {
  const { rewrite, texts } = shown.view;
  byId("rewrite-card").hidden = !rewrite;
  if (!rewrite) return;
  const own = texts.filter((text) => text.message === rewrite.message);
  byId("before").replaceChildren(...spliced(own, rewrite.edits, (edit) => (edit.text ? element("del", "", edit.text) : "")));
  byId("rewrite").replaceChildren(...spliced(own, rewrite.edits, (edit) => element("ins", "", edit.replacement)));
  Object.assign(byId("verdict"), { textContent: rewrite.verdict, className: `verdict ${rewrite.verdict}` });
  byId("verdict-note").textContent = `${VERDICTS[rewrite.verdict]} Confidence ${rewrite.confidence.toFixed(2)}.`;
  byId("edits").replaceChildren(...rewrite.edits.map((edit) => editRow(edit, shown)), ...rewrite.unresolved.map(doubtRow));
}
