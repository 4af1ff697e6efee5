const addressOf = (route) => new URL(`v1/${route}`, location.href);

function curlCall(route, messages, salience, needsKey) {
  const options = salience ? `"salience": ${JSON.stringify(salience)}, ` : "";
  const key = needsKey ? ' -H "Authorization: Bearer $DIALCOREF_API_KEY"' : "";
  return `curl ${addressOf(route)}${key} -H 'Content-Type: application/json' --data-binary @- <<'JSON'\n{${options}"messages": [\n${messages}\n]}\nJSON`;
}

// An object of JSON strings and numbers is also a Python dictionary.
function pythonCall(route, messages, salience, needsKey) {
  const [library, use] = salience ? ["httpx", plainPost(route, salience, needsKey)] : ["dialcoref", clientCall(route, needsKey)];
  return `${needsKey ? "import os\n" : ""}import ${library}\n\nmessages = [\n${messages}\n]\n${use}`;
}

function clientCall(route, needsKey) {
  const key = needsKey ? ', api_key=os.environ["DIALCOREF_API_KEY"]' : "";
  const use =
    route === "rewrite"
      ? "result = client.rewrite(messages)\nprint(result.verdict, result.text)"
      : "document = client.resolve(messages)\nfor entity in document.entities:\n    print(entity.name, [document.text(span) for span in entity.spans])";
  return `client = dialcoref.Client(${JSON.stringify(new URL(".", location.href))}${key})\n${use}`;
}

// The client has no argument for the sliders.
function plainPost(route, salience, needsKey) {
  const key = needsKey ? ', headers={"Authorization": "Bearer " + os.environ["DIALCOREF_API_KEY"]}' : "";
  const use =
    route === "rewrite"
      ? 'print(answer["verdict"], answer["text"])'
      : 'for entity in answer["entities"]:\n    print(entity["name"], [mention["text"] for mention in entity["mentions"]])';
  const body = `body = {"messages": messages, "salience": ${JSON.stringify(salience)}}`;
  return `${body}\nanswer = httpx.post(${JSON.stringify(addressOf(route))}, json=body${key}).raise_for_status().json()\n${use}`;
}

function messageOf(texts) {
  const content = texts.length > 1 ? texts.map((text) => ({ type: "text", text: text.content })) : texts[0].content;
  return `    ${JSON.stringify({ name: texts[0].speaker ?? undefined, content })}`;
}

function drawSnippet({ shown, route, language, needsKey }) {
  byId("snippet-box").hidden = !shown?.view.model;
  if (!shown?.view.model) return;
  const messages = [...Map.groupBy(shown.view.texts, (text) => text.message).values()].map(messageOf);
  const write = language === "curl" ? curlCall : pythonCall;
  Object.assign(byId("route"), { disabled: !shown.view.rewrite, value: shown.view.rewrite ? route : "resolve" });
  byId("snippet").textContent = write(byId("route").value, messages.join(",\n"), salienceOf(shown.settings), needsKey);
  byId("copy").textContent = "Copy";
}

async function copySnippet() {
  // Browsers offer the clipboard only to https and localhost.
  getSelection().selectAllChildren(byId("snippet"));
  const copied = await navigator.clipboard?.writeText(byId("snippet").textContent).then(() => true, () => false);
  byId("copy").textContent = copied || document.execCommand("copy") ? "Copied" : "Press Ctrl-C";
}

function startSnippets() {
  draws(["shown", "route", "language", "needsKey"], drawSnippet);
  for (const id of ["route", "language"]) on(id, "change", ({ target }) => update({ [id]: target.value }));
  on("copy", "click", copySnippet);
}
