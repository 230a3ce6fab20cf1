/** Whether the switch `OPENCODE_<name>` is on. */
export const switchedOn = (name: string): boolean => /^(1|true)$/i.test(process.env[`OPENCODE_${name}`] ?? "");

export const PRIVATE = ["OPENCODE_SERVER_PASSWORD", "OPENCODE_PASSWORD", "OPENCODE_AUTH_CONTENT", "SKIFF_AS"];

/** The environment for any program that skiff starts: its own, less what is meant for skiff alone. */
export function childEnv(extra: Record<string, string> = {}): Record<string, string> {
  const env = { ...process.env } as Record<string, string>;
  for (const name of PRIVATE) delete env[name];
  return Object.assign(env, extra);
}
