async function call(route, body, signal) {
  const key = byId("key").value.trim();
  // A header holds bytes, and the server compares a key's UTF-8.
  const bytes = String.fromCharCode(...new TextEncoder().encode(key));
  const headers = { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${bytes}` }) };
  const response = await fetch(`playground/${route}`, { method: "POST", headers, body: JSON.stringify(body), signal }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (response.status === 401) {
    update({ needsKey: true });
    throw new Error(key ? "That API key is not valid." : "This server needs an API key.");
  }
  const answer = await response.json().catch(() => ({ detail: `The server answered ${response.status}.` }));
  if (response.ok) return answer;
  throw new Error(answer.detail);
}
