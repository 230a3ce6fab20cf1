// File endings by language, under the names that the Language Server Protocol gives them.
import { basename } from "node:path";

const ENDINGS = {
  typescript: ".ts .mts .cts",
  typescriptreact: ".tsx",
  javascript: ".js .mjs .cjs",
  javascriptreact: ".jsx",
  python: ".py .pyi",
  go: ".go",
  rust: ".rs",
  c: ".c .h",
  cpp: ".cc .cpp .cxx .c++ .hh .hpp .hxx .h++",
  clojure: ".clj .cljs .cljc",
  coffeescript: ".coffee",
  csharp: ".cs",
  elixir: ".ex .exs",
  erlang: ".erl .hrl",
  fsharp: ".fs .fsi .fsx",
  handlebars: ".hbs",
  haskell: ".hs",
  html: ".html .htm",
  jade: ".pug",
  kotlin: ".kt .kts",
  latex: ".tex",
  markdown: ".md",
  "objective-c": ".m",
  "objective-cpp": ".mm",
  perl: ".pl .pm",
  powershell: ".ps1 .psm1",
  razor: ".cshtml",
  ruby: ".rb",
  shellscript: ".sh .bash",
  terraform: ".tf .tfvars",
  yaml: ".yaml .yml",
};

export const endingsOf = (...languages: (keyof typeof ENDINGS)[]): string[] =>
  languages.flatMap((language) => ENDINGS[language].split(" "));

export const SCRIPT_ENDINGS = endingsOf("typescript", "typescriptreact", "javascript", "javascriptreact");

/** Most other languages are named as their files end. */
export function languageOf(path: string): string {
  const ending = /[^./]*$/.exec(path)![0].toLowerCase();
  return Object.entries(ENDINGS).find(([, list]) => list.split(" ").includes(`.${ending}`))?.[0] ?? ending;
}

/** `extensions` are endings such as `.ts`, or whole names such as `Dockerfile`. */
export const handles = (extensions: string[], path: string): boolean =>
  extensions.some((ending) =>
    ending.startsWith(".") ? path.endsWith(ending) : basename(path) === ending || path.endsWith(`.${ending}`),
  );
