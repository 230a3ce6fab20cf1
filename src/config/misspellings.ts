// Keys that are nearly right. An unknown key is no fault, but a slip in one must not switch a guard off without a word.
import { isObject } from "../base/json.ts";
import { OTHER_NAMES } from "./forms.ts";
import { SourceSettings } from "./schema.ts";
import type { Tree } from "./tree.ts";

const TOP_KEYS = Object.keys(SourceSettings.entries).flatMap((key) => [key, ...(OTHER_NAMES[key] ?? [])]);
/** An agent's other keys are options for its provider, where a name such as `top_k` is close to one of skiff's. */
const AGENT_GUARDS = ["permission", "tools", "disable"];
const SANDBOX_KEYS = ["writable", "network"];

const plain = (key: string) => key.toLowerCase().replace(/[-_]/g, "");

/** Whether two words differ by at most one letter, or by two neighbours that have changed places. */
function areAlike(a: string, b: string): boolean {
  let at = 0;
  while (at < a.length && a[at] === b[at]) at++;
  const sameAfter = (inA: number, inB: number) => a.slice(at + inA) === b.slice(at + inB);
  const areSwapped = a[at] === b[at + 1] && a[at + 1] === b[at] && sameAfter(2, 2);
  return areSwapped || sameAfter(1, 1) || sameAfter(1, 0) || sameAfter(0, 1);
}

/** A key that starts with a sign, such as `_model`, has been switched off on purpose. */
function slipsIn(holder: unknown, known: string[], prefix = ""): string[] {
  const unknown = Object.keys(isObject(holder) ? holder : {}).filter(
    (key) => !known.includes(key) && /^[a-z]/i.test(key),
  );
  return unknown.flatMap((key) => {
    const meant = known.find((name) => areAlike(plain(key), plain(name)));
    return meant ? `"${prefix}${key}" is not a known key. Did you mean "${meant}"?` : [];
  });
}

/** A sentence for each key that is probably a slip. `tree` is in the form of schema.ts. */
export function misspeltKeys(tree: Tree): string[] {
  const agents = Object.entries(isObject(tree.agent) ? tree.agent : {});
  return [
    ...slipsIn(tree, TOP_KEYS),
    ...slipsIn(tree.sandbox, SANDBOX_KEYS, "sandbox."),
    ...agents.flatMap(([name, agent]) => slipsIn(isObject(agent) && agent.options, AGENT_GUARDS, `agent.${name}.`)),
  ];
}
