// Colours a config as it is typed, and has the server check its syntax. Tab is left to move the focus.

import { fieldsOf, find, parse, post } from "./page.js";

/** Colouring more than this at each key would make typing lag. */
const MOST_COLOURED_CHARACTERS = 100000;
const CHECK_AFTER_MS = 400;

/** @param {HTMLFormElement} form */
function start(form) {
  const editor = find(".editor", HTMLElement, form);
  const text = find("textarea", HTMLTextAreaElement, editor);
  const colours = find(".colours", HTMLElement, editor);
  const lines = find(".lines", HTMLElement, editor);
  const format = find("[name=format]", HTMLSelectElement, form);
  let timer = 0;

  const follow = () => {
    colours.scrollTo(text.scrollLeft, text.scrollTop);
    lines.scrollTo(0, text.scrollTop);
  };
  const paint = () => {
    const grammar = text.value.length <= MOST_COLOURED_CHARACTERS ? Prism.languages[format.value] : undefined;
    editor.classList.toggle("coloured", Boolean(grammar));
    // Prism escapes the text.
    colours.innerHTML = grammar ? `${Prism.highlight(text.value, grammar, format.value)}\n` : "";
    lines.textContent = Array.from(text.value.split("\n"), (_, index) => index + 1).join("\n");
    follow();
  };
  const check = async () => {
    const turn = timer;
    const response = await post("configs/check", fieldsOf(form)).catch(() => null);
    const answer = response?.ok ? await response.json() : {};
    if (turn === timer) find(".verdict", HTMLElement, form).replaceChildren(parse(answer.verdict ?? ""));
  };

  text.addEventListener("scroll", follow);
  form.addEventListener("input", () => {
    form.toggleAttribute("data-unsaved", true);
    paint();
    clearTimeout(timer);
    timer = setTimeout(check, CHECK_AFTER_MS);
  });
  text.addEventListener("keydown", (event) => {
    if (event.key !== "s" || !(event.ctrlKey || event.metaKey) || text.readOnly) return;
    event.preventDefault();
    form.requestSubmit();
  });
  paint();
}

export function startEditor() {
  const form = document.querySelector(".editor")?.closest("form");
  if (form) start(form);
  window.addEventListener("beforeunload", (event) => {
    if (document.querySelector("[data-unsaved]")) event.preventDefault();
  });
}
