// Secrets that the user has written into a command line, such as a check.
import { type Finding, secretsInValue } from "./secret-shapes.ts";
import { keepFindings } from "./secrets.ts";

/** `NAME=value`, `--name value` or a header's `Name: value`. The value is only looked at, since it may hold a command. */
const NAMED =
  /(?<![\w./-])(?:--([\w-]+)[ =]|([\w-]+)(?:=|: +))(?="([^"]*)"|'([^']*)'|((?:(?:Bearer|Basic|token) +)?[^\s"';&|()<>]+))/gi;
const COMPUTED = /^\$|`/;

function secretsInCommand(command: string): Finding[] {
  const named = [...command.matchAll(NAMED)].flatMap(([, flag, name, doubled, single, bare]) => {
    const value = doubled ?? single ?? bare!;
    return single === undefined && COMPUTED.test(value) ? [] : secretsInValue((flag ?? name)!, value);
  });
  // A URL's password and a vendor's key need no name.
  return [...named, ...command.split(/[\s"']+/).flatMap((word) => secretsInValue("argument", word))];
}

/**
 * Call this before the command is stored. A password made of words, as in `POSTGRES_PASSWORD=postgres`, is left alone,
 * since no later process could run a command from which it had been taken. The masks are exact ones, so that such a
 * process cannot take another value of the same name for the one that was meant.
 */
export function keepSecretsOfCommand(command: string): void {
  keepFindings(secretsInCommand(command).flatMap((found) => (found.leads ? [] : { ...found, exact: true })));
}
