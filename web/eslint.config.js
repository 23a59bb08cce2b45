import { fileURLToPath } from "node:url";
import hooks from "eslint-plugin-react-hooks";
import typescript from "typescript-eslint";

export default typescript.config(
  { ignores: ["**/*.js", "**/*.mjs"] },
  typescript.configs.recommendedTypeChecked,
  {
    languageOptions: {
      parserOptions: { projectService: true, tsconfigRootDir: fileURLToPath(new URL(".", import.meta.url)) },
    },
    plugins: { "react-hooks": hooks },
    rules: {
      "react-hooks/rules-of-hooks": "error",
      "react-hooks/exhaustive-deps": "error",
      eqeqeq: "error",
      "no-restricted-syntax": [
        "error",
        {
          selector:
            ":matches(Identifier, JSXIdentifier)[name=/^(dangerouslySetInnerHTML|(inner|outer|insertAdjacent)HTML)$/]",
          message: "Names from a trace are text, never markup.",
        },
      ],
    },
  },
  {
    files: ["**/src/model/*.ts"],
    rules: { "no-restricted-imports": ["error", { patterns: ["react", "react-dom", "../*"] }] },
  },
  { files: ["**/tests/*.ts"], rules: { "@typescript-eslint/no-floating-promises": "off" } },
);
