const { configs } = require("@eslint/js");

const names = ["AbortController", "URL", "console", "fetch", "process"];
const globals = Object.fromEntries(names.map((name) => [name, "readonly"]));

const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML"];
const message = "Users' text must stay text: use h() and draw().";

module.exports = [
  configs.recommended,
  { files: ["tests/clients/*.cjs"], languageOptions: { globals } },
  {
    files: ["src/app/admin/dashboard/*.js"],
    rules: {
      eqeqeq: ["error", "smart"],
      "no-restricted-properties": ["error", ...markup.map((property) => ({ property, message }))],
      "no-undef": "off", // tsc knows the browser's names.
    },
  },
];
