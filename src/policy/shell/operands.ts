// Which of a program's arguments name files, and what it does with them.
import { basename } from "node:path";
import { GIT_VALUED, has, type ParsedArgs, parseOptions, setOf, valuesOf } from "./options.ts";
import { type Arg, literal } from "./words.ts";

export type Use =
  /** Puts text into the file, as a redirection does. */
  | "edit"
  /** Makes or otherwise changes it. */
  | "change"
  /** Removes or renames it: of a link, only the link. */
  | "remove"
  /** Makes it, or puts other content in its place. */
  | "replace"
  /** As `replace`, for the file that a copy makes inside its target. It counts only if that target is a folder. */
  | "land"
  /** Shows what it holds. */
  | "print"
  /** Reads it without showing it. */
  | "read"
  /** Sees only names and sizes. */
  | "list"
  /** Sees only its own name, size and mode, and not what a folder holds. */
  | "entry"
  /** An argument of a program that is not known here: perhaps a file, perhaps written. */
  | "mention";

type Operand = [arg: Arg, use: Use];

/** Their arguments are text, or paths on another machine, or are only tested for being there. */
const PATHLESS = setOf(`
  echo printf test [ : true false export declare local readonly typeset unset set read alias trap eval type which whereis
  basename dirname realpath readlink tr seq expr sleep kill pkill pgrep ps df date man ssh docker podman kubectl adb gh
`);
const LISTERS = setOf("ls du wc file md5sum sha1sum sha256sum sha512sum shasum cksum");
const PRINTERS = setOf("cat tac head tail nl less more bat od hexdump strings diff cmp comm paste rev zcat");
const CHANGERS = setOf("rm rmdir unlink shred rimraf mkdir mkfifo touch truncate chmod chown chgrp");
const COPIERS = setOf("cp mv install ln rsync");

const SEARCH_VALUED = "-e -f -A -B -C -m --regexp --file --include --exclude --exclude-dir";

/** Programs whose first operand is a pattern or a script: the options that take a value, and those that stand for it. */
const FILTERS = new Map<string, [valued: string, instead: string]>([
  ...["grep", "egrep", "fgrep"].map((name): [string, [string, string]] => [
    name,
    [SEARCH_VALUED, "-e -f --regexp --file"],
  ]),
  ["rg", [`${SEARCH_VALUED} -g -t -T -r --glob --type`, "-e -f --regexp --file --files"]],
  ["sed", ["-e -f --expression --file", "-e -f --expression --file"]],
  ["awk", ["-F -v -f", "-f"]],
  ["gawk", ["-F -v -f", "-f"]],
  ["jq", ["-f", "-f"]],
]);

const all = (args: Arg[], use: Use): Operand[] => args.map((arg) => [arg, use]);

/** Where `source` lands if `folder` is one. */
const inside = (folder: Arg, source: Arg): Arg[] =>
  source.kind === "literal" ? [{ ...folder, value: `${folder.value}/${basename(source.value)}` }] : [];

function changed(name: string, args: Arg[]): Operand[] {
  const { operands } = parseOptions(args, "--exclude");
  // The first operand of chmod, chown and chgrp is the mode or the owner.
  if (name.startsWith("ch")) return all(operands.slice(1), "change");
  if (/^(rm|rmdir|unlink|shred|rimraf)$/.test(name)) return all(operands, "remove");
  return all(operands, name === "truncate" ? "replace" : "change");
}

/** What a copier does with its sources, if not read them. */
const TAKING: Record<string, Use> = { mv: "remove", ln: "list" };

function copied(name: string, args: Arg[]): Operand[] {
  const parsed = parseOptions(args, name === "rsync" ? "--exclude" : "-t -m --target-directory");
  const named = valuesOf(parsed, "-t --target-directory");
  const sources = [...parsed.operands];
  const targets = named.length || sources.length < 2 ? named : sources.splice(-1);
  const landings = targets.flatMap((folder) => sources.flatMap((source) => inside(folder, source)));
  const deletes = (prefix: string) => name === "rsync" && parsed.options.some(([option]) => option.startsWith(prefix));
  return [
    ...all(sources, deletes("--remove-source") ? "remove" : (TAKING[name] ?? "read")),
    ...all(targets, deletes("--del") ? "remove" : "replace"),
    ...all(landings, "land"),
  ];
}

/** Programs that mostly read, but can be told to write their result to a file, with their options that take a value. */
const READERS_WITH_OUTPUT = new Map([
  ["sort", "-o -k -t --output"],
  ["base64", "-o -w --output"],
  ["tree", "-o -L -I -P"],
  ["uniq", "-f -s -w --skip-fields --skip-chars --check-chars"],
  ["xxd", "-c -g -l -n -o -s -R"],
]);

/** xxd goes by an option's first letter, so `-ps` and `-cols` are no clusters. */
const asShortOption = (arg: Arg): Arg =>
  /^-[a-z]{2,}$/i.test(arg.value) ? { ...arg, value: arg.value.slice(0, 2) } : arg;

function readAndWritten(name: string, parsed: ParsedArgs): Operand[] {
  const { operands } = parsed;
  if (name !== "uniq" && name !== "xxd")
    return [...all(operands, name === "tree" ? "list" : "print"), ...all(valuesOf(parsed, "-o --output"), "edit")];
  const output = operands.slice(1, 2).filter(({ value }) => value !== "-");
  return [...all(operands.slice(0, 1), "print"), ...all(output, "edit")];
}

/** The file that `git diff`, `git log`, `git archive` and the like write in place of their output. */
function gitOutputs(global: ParsedArgs): Operand[] {
  const [verb, ...rest] = global.operands;
  const options = verb?.value === "archive" ? "-o --output" : "--output";
  const from = (file: Arg, folder: Arg): Arg =>
    file.value.startsWith("/")
      ? file
      : { ...file, value: `${folder.value}/${file.value}`, kind: folder.kind === "literal" ? file.kind : "computed" };
  const files = valuesOf(parseOptions(rest, options), options);
  return files.map((file) => [valuesOf(global, "-C").reduceRight(from, file), "edit"]);
}

export function operandsOf(name: string, args: Arg[]): Operand[] {
  if (PATHLESS.has(name)) return [];
  const plain = (valued = "") => parseOptions(args, valued).operands;
  if (name === "stat" || (name === "ls" && has(parseOptions(args), "-d --directory")))
    // A pattern is filled in by the shell, which does list the folder.
    return plain().map((arg) => [arg, arg.kind === "glob" ? "list" : "entry"]);
  const writer = READERS_WITH_OUTPUT.get(name);
  if (writer) return readAndWritten(name, parseOptions(name === "xxd" ? args.map(asShortOption) : args, writer));
  if (LISTERS.has(name)) return all(plain(), "list");
  if (PRINTERS.has(name)) return all(plain(), "print");
  if (name === "tee") return all(plain(), "edit");
  if (name === "source" || name === ".") return all(args.slice(0, 1), "read");
  if (name === "find") {
    const end = args.findIndex(({ value }) => /^(-[a-z]|[(!])/.test(value));
    const use = args.some(({ value }) => value === "-delete") ? "remove" : "list";
    const outputs = args.filter((_, at) => /^-(fprint[0f]?|fls)$/.test(args[at - 1]?.value ?? ""));
    return [...all(end < 0 ? args : args.slice(0, end), use), ...all(outputs, "edit")];
  }
  if (name === "dd") {
    const named = (key: string) =>
      args.filter(({ value }) => value.startsWith(key)).map((arg) => ({ ...arg, value: arg.value.slice(key.length) }));
    return [...all(named("if="), "print"), ...all(named("of="), "edit")];
  }
  if (name === "cut") return all(plain("-d -f -c -b"), "print");
  if (CHANGERS.has(name)) return changed(name, args);
  if (COPIERS.has(name)) return copied(name, args);
  if (name === "perl" && args.some(({ value }) => /^-[0-9alnpw]*i/.test(value))) {
    // A backup suffix is joined to `-i`, and is not a cluster of options.
    const spelled = args.filter(({ value }) => !/^-[0-9alnpw]*i/.test(value));
    const parsed = parseOptions(spelled, "-e -E -I -M");
    return all(has(parsed, "-e -E") ? parsed.operands : parsed.operands.slice(1), "edit");
  }
  const filter = FILTERS.get(name);
  if (filter) {
    const parsed = parseOptions(args, filter[0]);
    const files = has(parsed, filter[1]) ? parsed.operands : parsed.operands.slice(1);
    return all(files, name === "sed" && has(parsed, "-i --in-place") ? "edit" : "print");
  }
  if (name === "git") {
    const global = parseOptions(args, GIT_VALUED, true);
    if (global.operands[0]?.value === "clean") return cleaned(global);
    // The other paths start from that folder, and git keeps them inside its repository.
    if (has(global, "-C"))
      return [...all(valuesOf(global, "-C --git-dir --work-tree"), "mention"), ...gitOutputs(global)];
    // These take an address, which is only recorded or cloned from, even when it is a path.
    if (/^(remote|submodule)$/.test(global.operands[0]?.value ?? "")) return [];
    return [...mentioned(name, args), ...gitOutputs(global)];
  }
  return [...all(uploads(name, args), "print"), ...mentioned(name, args)];
}

/** `git clean` deletes inside the paths that it names, or else inside the folder that it runs in. */
function cleaned(global: ParsedArgs): Operand[] {
  const parsed = parseOptions(global.operands.slice(1), "-e --exclude");
  const elsewhere = valuesOf(global, "-C --work-tree");
  const targets = [elsewhere, parsed.operands].find(({ length }) => length) ?? [literal(".")];
  return all(targets, has(parsed, "-n --dry-run") ? "list" : "remove");
}

const CURL_DATA = "-d -H --data --data-ascii --data-binary --data-urlencode --json --header --url-query";
const CURL_FORMS = "-F --form";
const CURL_FILES = "-T --upload-file";
/** The other short options that take a value have to be known, or one's value would be read as more options. */
const CURL_VALUED = `${CURL_DATA} ${CURL_FORMS} ${CURL_FILES} -A -b -c -C -D -e -E -K -m -o -r -u -w -x -X`;

/** The files whose content a command sends over the network. */
function uploads(name: string, args: Arg[]): Arg[] {
  if (name === "wget") return valuesOf(parseOptions(args, "--post-file --body-file"), "--post-file --body-file");
  if (name !== "curl") return [];
  const parsed = parseOptions(args, CURL_VALUED);
  const named = (options: string, form: RegExp) =>
    valuesOf(parsed, options).flatMap((arg) => {
      const value = form.exec(arg.value)?.[1];
      return value && value !== "-" ? { ...arg, value } : [];
    });
  return [
    ...named(CURL_DATA, /^[\w-]*@(.+)/s),
    ...named(CURL_FORMS, /^[^=]*=[@<]"?([^;"]+)/),
    ...named(CURL_FILES, /(.+)/s),
  ];
}

/** The arguments of a program that is not known here, any of which may be a file. */
function mentioned(name: string, args: Arg[]): Operand[] {
  const mentions = args.map((arg) => ({ ...arg, value: arg.value.replace(/^(--?[\w-]+=|@|file:\/\/)/, "") }));
  const isMessage = (at: number) =>
    name === "git" && /^(-[a-z]*m|--message|--grep|-[SG])$/.test(args[at - 1]?.value ?? "");
  return all(
    mentions.filter(({ value }, at) => !value.startsWith("-") && !isMessage(at)),
    "mention",
  );
}
