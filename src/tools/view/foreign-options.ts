// Options that other agents' search tools take, and that `grep` is given although it does not offer them.
import { plainName } from "../names.ts";

/** For each name in plain form, the value that asks for case to be ignored. */
const IGNORES_CASE = new Map([
  ["i", "true"],
  ["ignorecase", "true"],
  ["caseinsensitive", "true"],
  ["casesensitive", "false"],
]);

/** `unused` names the options that have no effect. */
export function foreignOptions(others: object): { ignoreCase: boolean; unused: string[] } {
  const foreign = Object.entries(others);
  return {
    ignoreCase: foreign.some(([name, value]) => IGNORES_CASE.get(plainName(name)) === String(value).toLowerCase()),
    unused: foreign.map(([name]) => name).filter((name) => !IGNORES_CASE.has(plainName(name))),
  };
}
