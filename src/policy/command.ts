// Judges a shell command, and says how to start it.
import { denial, judge, textSubject } from "./rules.ts";
import type { Access, Launch, Policy } from "./types.ts";

export async function permitCommand(
  policy: Policy,
  ask: (access: Access) => Promise<void>,
  { command }: { command: string; cwd: string; unsandboxed: boolean },
): Promise<Launch> {
  const rule = judge(policy, "bash", textSubject(command));
  if (rule.action === "deny") throw denial(rule, `Running \`${command}\``);
  if (rule.action === "ask")
    await ask({ permission: "bash", patterns: [command], always: [command], metadata: { command } });
  return { wrap: (argv) => argv, explain: () => undefined, readOnly: false };
}
