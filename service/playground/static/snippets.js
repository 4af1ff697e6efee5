function curlCall(route, messages, salience, needsKey) {
  const options = salience ? `"salience": ${JSON.stringify(salience)}, ` : "";
  const key = needsKey ? ' -H "Authorization: Bearer $DIALCOREF_API_KEY"' : "";
  const address = new URL(`v1/${route}`, location.href);
  return `curl ${address}${key} -H 'Content-Type: application/json' --data-binary @- <<'JSON'\n{${options}"messages": [\n${messages}\n]}\nJSON`;
}

// An object of JSON strings is also a Python dictionary.
function pythonCall(route, messages, salience, needsKey) {
  const key = needsKey ? ', api_key=os.environ["DIALCOREF_API_KEY"]' : "";
  const client = salience ? 'dialcoref.Resolver("salience")' : `dialcoref.Client(${JSON.stringify(new URL(".", location.href))}${key})`;
  const use =
    route === "rewrite"
      ? "result = client.rewrite(messages)\nprint(result.verdict, result.text)"
      : "document = client.resolve(messages)\nfor entity in document.entities:\n    print(entity.name, [document.text(span) for span in entity.spans])";
  return `${needsKey ? "import os\n" : ""}import dialcoref\n\nclient = ${client}\nmessages = [\n${messages}\n]\n${use}`;
}

function drawSnippet({ texts }, salience, needsKey) {
  const messages = texts.map(({ speaker, content }) => `    ${JSON.stringify({ name: speaker ?? undefined, content })}`);
  const write = byId("language").value === "curl" ? curlCall : pythonCall;
  byId("snippet").textContent = write(byId("route").value, messages.join(",\n"), salience, needsKey);
  byId("copy").textContent = "Copy";
}

async function copySnippet() {
  // Browsers offer the clipboard only to https and localhost.
  getSelection().selectAllChildren(byId("snippet"));
  const copied = await navigator.clipboard?.writeText(byId("snippet").textContent).then(() => true, () => false);
  byId("copy").textContent = copied || document.execCommand("copy") ? "Copied" : "Press Ctrl-C";
}
