// For the console's scripts, in crates/console/assets/scripts.

import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { languageOptions: { globals: { ...globals.browser, Idiomorph: "readonly", Prism: "readonly" } } },
];
