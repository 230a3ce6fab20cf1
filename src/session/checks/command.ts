// A session's check as it is to be run. The log holds it with a mask in place of each secret.
import { keepSecretsOfCommand } from "../../base/secret-commands.ts";
import { ANY_MASK, unmask } from "../../base/secrets.ts";
import { keepAllSecrets } from "../../config/secret-files.ts";
import type { SessionInfo } from "../state.ts";

/** The command with its real values, or else a sentence on why this process cannot run it. */
export function realCommand({ check, place }: SessionInfo): { command: string } | { obstacle: string } {
  const stored = check!.command;
  keepSecretsOfCommand(stored);
  keepAllSecrets(place);
  const command = unmask(stored);
  const [lost] = command.match(ANY_MASK) ?? [];
  if (!lost) return { command };
  return {
    obstacle: `The check was not run, because the secret ${lost} in it is not stored. Put the same value in an environment variable of that name, or set the check again with --until or /until.`,
  };
}
