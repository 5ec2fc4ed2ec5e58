import { startEditor } from "./editor.js";
import { handleForms } from "./forms.js";
import { stayLive } from "./live.js";
import { find, localiseTimes } from "./page.js";

const A_YEAR_IN_SECONDS = 365 * 24 * 3600;

/**
 * In a cookie, so that the server sends the next page as it is wanted.
 * @param {string} name
 * @param {string} value
 */
function remember(name, value) {
  document.cookie = `rollcall_${name}=${value}; Path=/; Max-Age=${A_YEAR_IN_SECONDS}; SameSite=Lax`;
}

find("#theme", HTMLElement).addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
  remember("theme", dataset.theme);
});

const language = find("#language", HTMLElement);
language.addEventListener("click", () => {
  remember("language", language.lang);
  location.reload();
});

const menu = document.querySelector(".menu");
menu?.addEventListener("click", () => {
  menu.ariaExpanded = String(menu.ariaExpanded !== "true");
});

localiseTimes(document);
handleForms();
startEditor();
stayLive();
