import { Problem } from "../../base/errors.ts";
import { stderr, stdout } from "../../base/output.ts";
import { printable } from "../../base/text.ts";
import { didYouMean } from "../../model/did-you-mean.ts";
import { KNOWN } from "../../model/known.ts";
import { AUTH_VARIABLE, readLogins } from "../../model/logins.ts";
import { signOut } from "../../model/sign-in.ts";
import { defineCommand } from "../command.ts";
import { askName, canAsk } from "../prompt.ts";

export default defineCommand({
  words: "[provider]",
  flags: { provider: { short: "p", value: "ID", help: "The provider, by id or name" } },
  details: "A login in OpenCode's auth.json stays there for OpenCode, and skiff stops using it.",
  async run([word], { provider = word }) {
    const ids = [...readLogins().byProvider.keys()];
    if (!provider && !ids.length) throw new Problem("There is no stored login to forget.", "not-found");
    if (!provider && !canAsk()) throw new Problem(`Name the provider: ${ids.join(", ")}.`);
    const given = provider ?? (await askName("Log out of", ids));
    const named = (id: string) => [id, KNOWN[id]?.name].some((text) => text?.toLowerCase() === given.toLowerCase());
    const id = ids.includes(given) ? given : (ids.find(named) ?? given);
    const { removed, warning } = await signOut(id);
    if (readLogins().byProvider.has(id))
      throw new Problem(`The login for ${id} is in ${AUTH_VARIABLE}. Remove it from that variable.`);
    if (!removed)
      throw new Problem(
        `There is no stored login for "${id}".${didYouMean(id, ids)} \`skiff auth list\` shows them.`,
        "not-found",
      );
    stdout.line(printable(`Logged out of ${id}.`));
    if (warning) stderr.line(warning);
    const variable = KNOWN[id]?.env?.find((name) => process.env[name]);
    if (variable) stderr.line(`${variable} is still set, and will be used.`);
  },
});
