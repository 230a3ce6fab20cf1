// The files in which test runners, and the other programs of a check, keep their settings.
import { basename } from "node:path";

/** Read by a test runner that finds it, so adding one changes the check as much as editing one. */
const RUNNER_CONFIG = [
  /^(jest|vitest|playwright|cypress|karma|ava|wdio)\.(config|conf|setup|workspace)\.\w+$/,
  /^(\.(mocha|c8|nyc|tap)rc.*|jasmine\.(json|m?js)|bunfig\.toml|\.npmrc)$/,
  /^(\.?pytest\.(ini|toml)|conftest\.py|tox\.(ini|toml)|noxfile\.py|sitecustomize\.py|\.coveragerc)$/,
  /^(phpunit(\.dist)?\.xml(\.dist)?|\.rspec|nextest\.toml)$/,
];

export const MAKE = /^g?make$/;

/** Config that matters only to a check that runs one of these programs. */
const CONFIG_OF_PROGRAM: [program: RegExp, config: RegExp][] = [
  [
    /^(py\.?test|tox|nox|hatch|poe|coverage|ruff|mypy|pyright|pylint|flake8)$/,
    /^(pyproject\.toml|setup\.cfg|\.?ruff\.toml|\.?mypy\.ini|pyrightconfig\.json|\.?pylintrc|\.flake8)$/,
  ],
  [/^vitest$/, /^vite\.config\./],
  [/^(vue-)?tsc$/, /^tsconfig.*\.json$/],
  [/^eslint$/, /^(\.eslint(rc.*|ignore)|eslint\.config\..*)$/],
  [/^biome$/, /^biome\.jsonc?$/],
  [/^turbo$/, /^turbo\.jsonc?$/],
  [MAKE, /^((GNU)?[Mm]akefile|.*\.mk)$/],
  [/^just$/, /^\.?[Jj]ustfile$/],
  [/^rake$/, /^Rakefile$/],
  [/^deno$/, /^deno\.jsonc?$/],
];

const SHARED_WITH_PYTEST = /^(pyproject\.toml|setup\.cfg)$/;
const PYTEST_SECTION = /^\[tool[.:]pytest.*(\r?\n(?!\[).*)*/gm;

type Reader = (path: string) => Buffer | undefined;

export function isConfigOf(programs: string[], path: string): boolean {
  const name = basename(path);
  return (
    RUNNER_CONFIG.some((config) => config.test(name)) ||
    CONFIG_OF_PROGRAM.some(([program, config]) => config.test(name) && programs.some((one) => program.test(one)))
  );
}

/** pytest's settings count even if the check does not name pytest, since a script in any language may start it. */
export function changesPytest(path: string, before: Reader, now: Reader): boolean {
  const sectionsOf = (content?: Buffer) =>
    (content?.toString().match(PYTEST_SECTION) ?? []).map((section) => section.trim()).join();
  return SHARED_WITH_PYTEST.test(basename(path)) && sectionsOf(before(path)) !== sectionsOf(now(path));
}
