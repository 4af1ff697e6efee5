async function call(route, body, signal) {
  const key = byId("key").value.trim();
  // A header holds bytes, and the server compares a key's UTF-8.
  const bytes = String.fromCharCode(...new TextEncoder().encode(key));
  const headers = { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${bytes}` }) };
  const response = await fetch(`playground/${route}`, { method: "POST", headers, body: JSON.stringify(body), signal }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (response.status === 401) {
    byId("key-field").hidden = false;
    throw new Error(key ? "That API key is not valid." : "This server needs an API key.");
  }
  const answer = await response.json().catch(() => ({ detail: `The server answered ${response.status}.` }));
  if (response.ok) return answer;
  // The page's own fields stand in for the command line's options.
  if (answer.detail.includes("--")) byId("reading").open = true;
  throw new Error(answer.detail);
}

function saveFile({ name, text }) {
  const link = Object.assign(document.createElement("a"), { download: name, href: URL.createObjectURL(new Blob([text])) });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
