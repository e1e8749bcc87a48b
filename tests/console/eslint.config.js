// Paths start at the repository's root, from where scripts/test-console runs it.
import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  {
    rules: {
      eqeqeq: ["error", "always", { null: "ignore" }],
      "max-lines": ["error", 260],
      "no-var": "error",
      "prefer-const": ["error", { destructuring: "all" }],
    },
  },
  {
    files: ["query-api/console/**/*.js"],
    languageOptions: { globals: globals.browser },
    rules: {
      "no-console": "error",
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property })),
      ],
      "no-restricted-syntax": ["error", {
        selector: "AwaitExpression:not(:function AwaitExpression)",
        message: "A top-level await delays the whole console, and stops it from starting if it fails.",
      }],
    },
  },
  { files: ["examples/shop/page.js"], languageOptions: { globals: globals.browser } },
  { files: ["examples/shop/{server,start}.js"], languageOptions: { globals: globals.node } },
  {
    // The tests run in Node, and hand some functions to the page.
    files: ["tests/console/*.js"],
    languageOptions: { globals: { ...globals.node, document: "readonly", window: "readonly" } },
  },
];
