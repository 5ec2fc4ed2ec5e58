// Dialogs, actions and filters. The dialog lies outside the part that is updated, so what is typed in it stays.

import { refresh } from "./live.js";
import { fieldsOf, find, notify, parse, post } from "./page.js";

/** @typedef {{notice?: string, tone?: "good" | "warn", go?: string, dialog?: string, error?: string}} Answer */

const TYPING_PAUSE_MS = 200;
const dialog = find("dialog", HTMLDialogElement);
let typing = 0;

/** @param {Node} content */
function show(content) {
  dialog.replaceChildren(content);
  if (!dialog.open) dialog.showModal();
  const first = dialog.querySelector("input:not([type=hidden]), select, textarea, [data-closes]");
  if (first instanceof HTMLElement) first.focus({ preventScroll: true });
}

/**
 * A form with a file sends the file as the body, and its other fields in the URL.
 * @param {HTMLFormElement} form
 * @returns {Promise<Answer>}
 */
async function send(form) {
  const url = new URL(form.getAttribute("action") ?? "", document.baseURI);
  const fields = fieldsOf(form);
  const file = /** @type {HTMLInputElement | null} */ (form.querySelector("[type=file]"))?.files?.[0];
  if (file) fields.forEach((value, name) => url.searchParams.set(name, value));
  try {
    const response = await post(url, file ?? fields);
    if (response.headers.get("Content-Type")?.includes("json")) return await response.json();
    return { error: response.status === 403 ? await response.text() : document.body.dataset.noAnswer };
  } catch {
    return { error: document.body.dataset.noAnswer };
  }
}

/** @param {HTMLFormElement} form */
async function act(form) {
  if (form.hasAttribute("aria-busy")) return;
  form.setAttribute("aria-busy", "true");
  const answer = await send(form);
  form.removeAttribute("aria-busy");
  const place = form.querySelector("[role=alert]");
  if (place) place.textContent = answer.error ?? "";
  if (answer.error) {
    if (!place?.checkVisibility()) notify(answer.error, "bad");
  } else if (answer.go) {
    document.querySelector("[data-unsaved]")?.removeAttribute("data-unsaved");
    if (answer.notice) sessionStorage.setItem("notice", JSON.stringify(answer));
    location.assign(new URL(answer.go, document.baseURI));
  } else {
    if (answer.dialog) show(parse(answer.dialog));
    else dialog.close();
    announce(answer);
    await refresh();
  }
}

/** @param {Answer} answer */
function announce({ notice, tone }) {
  if (notice) notify(notice, tone ?? "good");
}

/** @param {HTMLFormElement} form */
function filter(form) {
  clearTimeout(typing);
  const given = new URLSearchParams([...fieldsOf(form)].filter(([, value]) => value));
  history.replaceState(null, "", location.pathname + (given.size ? `?${given}` : ""));
  refresh();
}

export function handleForms() {
  announce(JSON.parse(sessionStorage.getItem("notice") ?? "{}"));
  sessionStorage.removeItem("notice");

  document.addEventListener("click", ({ target }) => {
    const button = target instanceof Element ? target.closest("button") : null;
    const template = button?.hasAttribute("data-opens") ? button.nextElementSibling : null;
    if (template instanceof HTMLTemplateElement) show(template.content.cloneNode(true));
    if (button?.hasAttribute("data-closes")) dialog.close();
  });
  document.addEventListener("submit", (event) => {
    const form = /** @type {HTMLFormElement} */ (event.target);
    event.preventDefault();
    if (form.matches(".filters")) filter(form);
    else act(form);
  });
  document.addEventListener("input", ({ target }) => {
    const form = target instanceof Element ? target.closest(".filters") : null;
    if (!(form instanceof HTMLFormElement)) return;
    clearTimeout(typing);
    typing = setTimeout(filter, TYPING_PAUSE_MS, form);
  });
  document.addEventListener("keydown", (event) => {
    const search = document.querySelector("input[type=search]");
    const isTyping = event.target instanceof Element && event.target.closest("input, textarea, select, dialog");
    if (event.key !== "/" || isTyping || !(search instanceof HTMLElement)) return;
    event.preventDefault();
    search.focus();
  });
}
