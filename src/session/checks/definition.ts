// Which files decide whether a check passes, other than the code under test.
import { basename, dirname, parse, resolve } from "node:path";
import { isObject } from "../../base/json.ts";
import { type Command, commandsIn, type Invocation, invocationsIn, isRunner } from "./commands.ts";
import { recipeLines } from "./makefile.ts";
import { isConfigOf, MAKE } from "./runner-config.ts";

const TEST_FOLDER = /(^|\/)(tests?|__tests__|specs?|e2e|testdata|__snapshots__|__mocks__|__fixtures__)\//i;
const TEST_NAME = /(^|[._-])(tests?|specs?)[._-]|(Tests?|Spec)\.\w+$|\.(snap|bats|feature|t)$/;
/** The names, without an extension, of files that are a step of a check. */
const STEP_NAME = /^(run[-_]?)?(check|verify|lint|ci|unit|integration|e2e|smoke|test)s?$/i;

const PACKAGE_MANAGER = /^(npm|pnpm|yarn|bun|npm-run-all2?|run-[sp]|concurrently|conc|turbo|lerna|nx|--run)$/;
/** The keys of package.json in which a runner keeps its settings. */
const RUNNER_KEYS = ["jest", "mocha", "ava", "tap", "c8", "nyc", "wireit"];

const SHELL_SHEBANG = /^#!.*\b\w{0,2}sh\b/;
/** How many shell scripts deep the check is followed. */
const DEEPEST_SCRIPT = 4;
/** What Node adds to a name that has no extension. */
const EXTENSIONS = ["", ".js", ".ts"];

type Manifest = Record<string, unknown>;

/** A package.json, and the folder in which its scripts run. */
export interface Package {
  directory: string;
  manifest: Manifest;
}

/** The project as it was when the check was set. */
export interface Sources {
  root: string;
  /** Those whose scripts the check may reach, as by `cd` or through a workspace. */
  packages: Package[];
  isFile(path: string): boolean;
  /** Empty if it is not a text file of the project, of a size that a script may have. */
  textOf(path: string): string;
}

/** Where a piece of shell code stands in the check. */
interface Origin {
  directory: string;
  /** The shell scripts that lead to it, outermost first. */
  callers: string[];
  /** It is the text of the last of those, and not a package script or a recipe. */
  isFile?: boolean;
  /** A script only makes use of it, as of a server that it starts, so what it runs is the code under test. */
  isInput?: boolean;
}

export const isTest = (relativePath: string): boolean =>
  TEST_FOLDER.test(relativePath) || TEST_NAME.test(basename(relativePath));

const scriptsOf = ({ scripts }: Manifest) => (isObject(scripts) ? scripts : {});

export class CheckDefinition {
  /** Every word of every command, since any may be a program that another starts. */
  private readonly programs = new Set<string>();
  private readonly scripts = new Set<string>();
  /** Every word given to a package manager is taken for a script's name, since the run may add a script of that name. */
  private readonly packageScripts = new Set<string>();
  /** For each piece of code that has been followed, whether it leads to a test runner. */
  private readonly followed = new Map<string, boolean>();

  constructor(
    command: string,
    directory: string,
    private readonly sources: Sources,
  ) {
    this.follow(command, { directory, callers: [] });
  }

  /** Whether the check runs this file as its script, or loads it. */
  isScript(path: string): boolean {
    return this.scripts.has(path);
  }

  isRunnerConfig(path: string): boolean {
    return isConfigOf([...this.programs], path);
  }

  /** `current` with whatever defines the check put back, and the rest, such as a new dependency, as it is. */
  withOriginalEntries(current: Manifest, original: Manifest): Manifest {
    const scripts = { ...scriptsOf(current) };
    for (const name of this.packageScripts) scripts[name] = scriptsOf(original)[name];
    const settings = Object.fromEntries(RUNNER_KEYS.map((key) => [key, original[key]]));
    const hasScripts = current.scripts !== undefined || Object.values(scripts).some(Boolean);
    return { ...current, ...settings, scripts: hasScripts ? scripts : undefined };
  }

  /** Notes all that `code` leads to, and returns whether a test runner is among that. */
  private follow(code: string, origin: Origin): boolean {
    const key = JSON.stringify([code, origin.directory, origin.isInput]);
    if (this.followed.has(key)) return this.followed.get(key)!;
    this.followed.set(key, false);
    const commands = commandsIn(code, origin.directory);
    const reached = commands.flatMap((command, at) => {
      const names = command.words.flatMap((word) => word.split("=")).map((word) => basename(word));
      for (const name of names) this.programs.add(name);
      const { directory, words } = command;
      const isInput = origin.isInput || (origin.callers.length > 0 && command.isInput);
      return [
        words.some(isRunner) || words.includes("--test"),
        ...this.codeNamedBy(command, names).map((next) =>
          this.follow(next.code, { directory: next.directory, callers: origin.callers, isInput }),
        ),
        ...invocationsIn(words, (word) => this.locate(word, directory, origin) !== undefined).map((invocation) =>
          this.followFile(invocation, command, origin, at === commands.length - 1),
        ),
      ];
    });
    this.followed.set(key, reached.includes(true));
    return reached.includes(true);
  }

  /** The make recipes and package scripts that a command runs. */
  private codeNamedBy({ words, directory }: Command, programs: string[]): { code: string; directory: string }[] {
    const { packages } = this.sources;
    const makefile = programs.some((name) => MAKE.test(name)) && this.sources.textOf(resolve(directory, "Makefile"));
    const recipe = makefile ? recipeLines(makefile, words).map((code) => ({ code, directory })) : [];
    if (!programs.some((name) => PACKAGE_MANAGER.test(name))) return recipe;
    const known = packages.flatMap(({ manifest }) => Object.keys(scriptsOf(manifest)));
    const names = words
      .flatMap((word) => scriptsMeantBy(word, known))
      .flatMap((one) => [one, `pre${one}`, `post${one}`]);
    for (const name of names) this.packageScripts.add(name);
    const scripts = packages.flatMap((one) =>
      names.flatMap((name) => {
        const code = scriptsOf(one.manifest)[name];
        return typeof code === "string" ? { code, directory: one.directory } : [];
      }),
    );
    return [...recipe, ...scripts];
  }

  /**
   * A shell script runs the code under test as well as the steps of the check. So a file that it runs is taken for a step
   * only if it is named like one, leads to a test runner, or is all that gives a wrapper its exit code.
   */
  private followFile({ word, operands, byShell }: Invocation, command: Command, origin: Origin, isLast: boolean) {
    const { directory } = command;
    const path = this.locate(word, directory, origin);
    if (!path || command.isInput || origin.isInput) return false;
    const text = origin.callers.length < DEEPEST_SCRIPT ? this.sources.textOf(path) : "";
    const isShell = byShell || path.endsWith(".sh") || SHELL_SHEBANG.test(text);
    const leadsToRunner = isShell && this.follow(text, { directory, callers: [...origin.callers, path], isFile: true });
    const isInWrapper = !origin.callers.some((caller) => isTest(caller.slice(this.sources.root.length)));
    const isHandedOver = isInWrapper && isLast && operands.every((operand) => /^(-|\$[@*])/.test(operand));
    const isStep = leadsToRunner || isHandedOver || STEP_NAME.test(parse(path).name) || command.words.some(isRunner);
    if (isStep || (!origin.isFile && isInWrapper)) this.scripts.add(path);
    return leadsToRunner;
  }

  /** A script often finds its neighbours through a variable or a `cd`, so its own folder is tried too. */
  private locate(word: string, directory: string, { callers, isFile }: Origin): string | undefined {
    const name = word.replace(/^\$(\w+|\{.*?\})\//, "");
    const own = isFile ? [dirname(callers.at(-1)!)] : [];
    const folders = name === word ? [directory, ...own] : [...own, directory];
    return folders
      .flatMap((folder) => EXTENSIONS.map((extension) => resolve(folder, name + extension)))
      .find((path) => this.sources.isFile(path));
  }
}

/** Runners of several scripts take patterns such as `test:*`, `npm:test:*` and, in pnpm, `/^test:/`. */
function scriptsMeantBy(word: string, known: string[]): string[] {
  const name = word === "t" ? "test" : word.replace(/^(npm|pnpm|yarn|bun|node):/, "");
  const expression = /^\/(.+)\/$/.exec(name)?.[1];
  // Of a regular expression only the first plain text counts, which may take in more scripts than it runs.
  const pattern = expression ? `*${/[\w:-]+/.exec(expression)?.[0] ?? ""}*` : name;
  if (!pattern.includes("*")) return [name];
  const glob = new Bun.Glob(pattern);
  return known.filter((one) => glob.match(one));
}
