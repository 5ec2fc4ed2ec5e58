// Keeps a page current by fetching its own URL and changing only what differs, so focus and scroll stay.

import { find, parse } from "./page.js";

const PATIENCE_MS = 15000;
/** The pause is at least this many times what the server took, so a slow page cannot keep it busy. */
const PAUSE_PER_WORK = 10;
const LONGEST_PAUSE_MS = 10000;

const main = find("main", HTMLElement);
let timer = 0;
let newest = 0;

const MORPH = {
  morphStyle: "outerHTML",
  callbacks: {
    /** @type {(shown: Node) => boolean} */
    beforeNodeMorphed: (shown) => !(shown instanceof HTMLElement && shown.hasAttribute("data-keep")),
    /** @type {(name: string) => boolean} */
    beforeAttributeUpdated: (name) => name !== "open",
  },
};

/**
 * An editor's id changes with the published content. One that holds typing is never replaced.
 * @param {HTMLElement} wanted
 */
function become(wanted) {
  const [editor, wantedEditor] = [main, wanted].map((page) => page.querySelector("form:has(.editor)"));
  if (editor?.matches("[data-unsaved]") && editor.id !== wantedEditor?.id) {
    find(".conflict", HTMLElement, editor).hidden = !wantedEditor;
  } else if (wantedEditor && editor?.id !== wantedEditor.id) {
    location.reload();
  } else {
    Idiomorph.morph(main, wanted, MORPH);
  }
}

/**
 * @param {number} turn
 * @returns {Promise<number>} How many milliseconds the server spent.
 */
async function update(turn) {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(PATIENCE_MS) });
  const markup = await response.text();
  if (turn !== newest) return 0;
  // A reply without this header is a proxy's.
  const work = response.headers.get("Server-Timing")?.match(/page;dur=([\d.]+)/);
  if (!work) throw new Error(`status ${response.status}`);
  if (response.redirected) {
    // The login has ended. A half-typed form must not go with it.
    if (!document.querySelector("dialog[open], [data-unsaved]")) location.assign(response.url);
    return 0;
  }
  become(find("main", HTMLElement, parse(markup)));
  return Number(work[1]);
}

/** Updates the page now, and then again and again while it is in view. */
export async function refresh() {
  clearTimeout(timer);
  const turn = ++newest;
  const work = await update(turn).catch(() => null);
  if (turn !== newest) return;
  find("#unreachable p", HTMLElement).hidden = work !== null;
  schedule(Math.min((work ?? 0) * PAUSE_PER_WORK, LONGEST_PAUSE_MS));
}

/** @param {number} least */
function schedule(least) {
  const pause = Number(main.dataset.live);
  if (pause && !document.hidden) timer = setTimeout(refresh, Math.max(pause, least));
}

export function stayLive() {
  schedule(0);
  document.addEventListener("visibilitychange", () => {
    if (!document.hidden && main.dataset.live) refresh();
  });
}
