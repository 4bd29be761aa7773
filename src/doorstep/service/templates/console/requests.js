const PATIENCE_MILLISECONDS = 15_000;
const DOWNLOAD_PATIENCE_MILLISECONDS = 120_000;
const KEY_ITEM = `doorstep key for ${location.pathname}`;
const underWay = new Map();

class Locked extends Error {}

function forget(asker) {
  underWay.get(asker)?.abort();
  underWay.delete(asker);
}

// Gives null if the same asker has since asked again, so that a slow answer never replaces a later one.
async function ask(asker, path, { body, isFile } = {}) {
  forget(asker);
  const request = new AbortController();
  underWay.set(asker, request);
  const timer = setTimeout(() => request.abort(), isFile ? DOWNLOAD_PATIENCE_MILLISECONDS : PATIENCE_MILLISECONDS);
  const key = sessionStorage.getItem(KEY_ITEM);
  // A header holds bytes, and the service reads them as UTF-8.
  const headers = key ? { Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(key))}` } : {};
  const sent = body ? { method: "POST", body: JSON.stringify(body), headers: { ...headers, "Content-Type": "application/json" } } : { headers };
  let reply, answer;
  try {
    reply = await fetch(path, { ...sent, signal: request.signal, cache: "no-store" });
    answer = await (isFile && reply.ok ? reply.blob() : reply.json());
  } catch {
    reply = null; // stopped, hung, or a proxy's own error page
  }
  clearTimeout(timer);
  if (underWay.get(asker) !== request) return null;
  if (!reply) throw new Error("The service is not answering.");
  if (reply.status === 401 || (reply.status === 403 && key)) throw new Locked(answer.detail);
  if (!reply.ok) throw new Error(answer.detail);
  return answer;
}
