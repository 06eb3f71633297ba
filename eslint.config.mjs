// Run with: npm install --no-package-lock && npx eslint
import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: [".venv*/"] },
  {
    files: ["crm_nb/**/*.js"],
    languageOptions: { ecmaVersion: 2022, globals: globals.browser },
    rules: {
      ...js.configs.recommended.rules,
      eqeqeq: "error",
      "no-nested-ternary": "error",
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": "error",
    },
  },
];
