// What the scripts share: finding the frame's parts, reading the server's markup and showing notices.

const NOTICE_MS = { good: 5000, warn: 20000, bad: 20000 };

/**
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @param {ParentNode} within
 * @returns {T}
 */
export function find(selector, type, within = document) {
  const element = within.querySelector(selector);
  if (!(element instanceof type)) throw new Error(`the page has no ${selector}`);
  return element;
}

/**
 * The server writes times in UTC, and they are shown in the reader's zone.
 * @param {ParentNode} within
 */
export function localiseTimes(within) {
  const today = new Date().toDateString();
  for (const time of within.querySelectorAll("time, title[data-time]")) {
    const moment = new Date(time.getAttribute("datetime") ?? time.getAttribute("data-time") ?? "");
    // Swedish writes dates and times as ISO 8601 does.
    const text = moment.toDateString() === today ? moment.toLocaleTimeString("sv") : moment.toLocaleString("sv");
    time.textContent = time instanceof HTMLTimeElement ? text : `${text}  ${time.textContent}`;
  }
}

/**
 * @param {string} markup
 * @returns {DocumentFragment}
 */
export function parse(markup) {
  const template = document.createElement("template");
  template.innerHTML = markup;
  localiseTimes(template.content);
  return template.content;
}

/**
 * @param {string} text
 * @param {keyof NOTICE_MS} tone
 */
export function notify(text, tone) {
  const notice = Object.assign(document.createElement("p"), { className: `callout ${tone}`, textContent: text });
  find("#notices", HTMLElement).append(notice);
  notice.addEventListener("click", () => notice.remove());
  setTimeout(() => notice.remove(), NOTICE_MS[tone]);
}

/**
 * The server takes a POST only with this header, which no form and no page of another site can send.
 * @param {string | URL} url
 * @param {BodyInit} body
 * @returns {Promise<Response>}
 */
export function post(url, body) {
  return fetch(url, { method: "POST", body, headers: { "X-Rollcall-Console": "1" } });
}

/**
 * @param {HTMLFormElement} form
 * @returns {URLSearchParams}
 */
export function fieldsOf(form) {
  const fields = new URLSearchParams();
  for (const [name, value] of new FormData(form)) {
    if (typeof value === "string") fields.append(name, value);
  }
  return fields;
}
