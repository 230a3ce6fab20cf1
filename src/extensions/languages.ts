// File endings by language, under the names that the Language Server Protocol gives them.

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
  csharp: ".cs",
  elixir: ".ex .exs",
  haskell: ".hs",
  kotlin: ".kt .kts",
  markdown: ".md",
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
