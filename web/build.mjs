// Usage: node build.mjs OUTPUT.cpp
// Bundles the page, and writes it as the C++ file that src/server/page.hpp declares.
// The licences of its libraries also go to page_licences.txt, beside that file.
import { readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, extname } from "node:path";
import { build } from "esbuild";

const TYPES = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml" };

const { outputFiles, metafile } = await build({
  entryPoints: ["src/main.tsx", "src/saved.tsx", "src/index.html"],
  loader: { ".html": "copy", ".svg": "dataurl" },
  bundle: true,
  minify: true,
  target: ["es2022", "firefox115", "safari16"],
  legalComments: "none",
  outdir: "page",
  write: false,
  metafile: true,
});

// The bundled packages' licences must go wherever their code goes.
const folders = Object.keys(metafile.inputs).flatMap(
  (path) => path.match(/^node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? [],
);
const licences = [...new Set(folders)].sort().map((folder) => {
  return `${folder.replace("node_modules/", "")}\n\n${readFileSync(`${folder}/LICENSE`, "utf8")}`;
});
writeFileSync(`${dirname(process.argv[2])}/page_licences.txt`, licences.join("\n\n"));

const files = [
  ...outputFiles.map(({ path, contents }) => [basename(path), contents]),
  ["icon.svg", readFileSync("src/icon.svg")],
  ["licences.txt", Buffer.from(licences.join("\n\n"))],
];
const entries = files.map(([name, bytes]) => {
  const literal = Array.from(bytes, (byte) => `\\${byte.toString(8)}`).join("");
  return `    {"${name}", "${TYPES[extname(name)] ?? "text/plain"}", {"${literal}", ${bytes.length}}},`;
});
writeFileSync(
  process.argv[2],
  `#include "server/page.hpp"

std::span<const memreel::server::PageFile> memreel::server::page_files() {
  static constexpr PageFile kFiles[] = {
${entries.join("\n")}
  };
  return kFiles;
}
`,
);
