// Tells from a command's output whether the sandbox may have stood in its way.
import { home, paths } from "../../base/paths.ts";
import type { Mechanism } from "./types.ts";

/** A mount's errors are rare otherwise. The other sandboxes give the errors of an ordinary lack of permission. */
const MOUNT_ERRORS = /Read-only file system|EROFS|Device or resource busy|EBUSY|could not (write|lock) config file/i;
const PERMISSION_ERRORS = /Permission denied(?! \(publickey|, please)|EACCES|Operation not permitted|EPERM/i;
/** What programs say in their own words, and what `sudo`, ssh and gpg say when they are confined. */
const OTHER_SIGNS =
  /(is|are) not writ(e)?able|read-?only (database|directory|folder)|Operation not permitted|(cannot|can't|could ?n[o']t|unable to|failed to) (create|write|make|remove|lock|save|install)|cross-device|no new privileges|^sudo: |Bad owner or permissions|failed to sign|^(bwrap|nsenter): /im;
const OFFLINE = /Network is unreachable|ENETUNREACH|EAI_AGAIN|not resolve|name resolution|ECONNREFUSED|n't connect/i;

/** The shell also says "Permission denied" of a script that lacks its executable bit. */
const NOT_EXECUTABLE = 126;
const TIMED_OUT = 124;
const LAST_SIGNAL = 64;

/** A shell reports a signal as 128 plus its number. The sandbox sends none, and a program that is ended says nothing. */
const wasEnded = (exit: number) => exit === TIMED_OUT || (exit > 128 && exit <= 128 + LAST_SIGNAL);

export interface CommandEnding {
  output: string;
  exit: number | null;
  /** The command only reads, so a complaint in its output may be the text of a file. */
  readOnly: boolean;
  /** It answers by its exit code, as a check does, so a failure without a word is no sign of anything. */
  failsByDesign?: boolean;
  network: boolean;
  mechanism: Mechanism["name"];
}

/** The logins in a hidden folder seem not to exist. */
const namesHiddenFolder = (output: string) =>
  [paths.data, paths.opencodeData].some((folder) => output.includes(`${folder.replace(home, "")}/`)) &&
  /No such file|ENOENT/.test(output);

/** A sentence on what the sandbox may have done, if there is a sign of anything. */
export function suspectedBlock(ending: CommandEnding): string | undefined {
  const { output, exit, readOnly, failsByDesign, network, mechanism } = ending;
  const blocked = "The sandbox may be the cause: it blocks writes outside the project, and sudo.";
  const showsBlock = MOUNT_ERRORS.test(output) || (mechanism !== "bwrap" && PERMISSION_ERRORS.test(output));
  if (exit === NOT_EXECUTABLE) return undefined;
  const failed = exit !== 0 && exit !== null;
  // A script often goes on after a failed write, and ends well.
  if (!failed) return showsBlock && !readOnly ? blocked : undefined;
  if (!network && OFFLINE.test(output)) return "The sandbox may be the cause: it has no network.";
  if (namesHiddenFolder(output)) return "The sandbox may be the cause: it hides skiff's data and logins.";
  const failedSilently = !readOnly && !failsByDesign && !wasEnded(exit) && !output.trim();
  return showsBlock || failedSilently || OTHER_SIGNS.test(output) ? blocked : undefined;
}
