// Replaces the page's content every few seconds, keeping what the reader has folded or unfolded.
const PERIOD_MS = 5000;
const chosen = new Map();

addEventListener("click", (event) => {
  const details = event.target.closest("summary")?.parentElement;
  if (details) chosen.set(details.id, !details.open);
});

async function refresh() {
  // Without credentials: fetch refuses a URL that has them.
  const url = location.origin + location.pathname + location.search;
  const reply = await fetch(url, { signal: AbortSignal.timeout(2 * PERIOD_MS) });
  if (!reply.ok) throw new Error(reply.statusText);
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  const [shown, fresh] = [document, page].map((each) => each.querySelector("main"));
  for (const details of fresh.querySelectorAll("details")) {
    details.open = chosen.get(details.id) ?? details.open;
  }
  document.title = page.title;
  // Someone is copying a fix.
  if (!getSelection().isCollapsed && shown.contains(getSelection().anchorNode)) return;
  const focused = document.activeElement.closest("main details")?.id;
  shown.replaceWith(fresh);
  if (focused) document.getElementById(focused)?.querySelector("summary").focus({ preventScroll: true });
}

async function keepFresh() {
  const offline = document.getElementById("offline");
  try {
    await refresh();
    offline.hidden = true;
  } catch {
    offline.hidden = false;
    document.title = "No answer · schedwatch";
  }
  setTimeout(keepFresh, PERIOD_MS);
}

setTimeout(keepFresh, PERIOD_MS);
