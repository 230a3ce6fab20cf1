// The merged config in the 2.x form. Providers show their names and models only.
import { redactedSettings } from "../../config/redact.ts";
import type { McpServer } from "../../config/schema.ts";
import type { Config } from "../../config/types.ts";
import { wireRules } from "./names.ts";

const each = <T>(named: Record<string, T> | undefined, convert: (entry: T, name: string) => object) =>
  named && Object.fromEntries(Object.entries(named).map(([name, entry]) => [name, convert(entry, name)]));

function selection(name: string | undefined, chosen?: string) {
  const [, providerID, model, variant = chosen] = /^([^/#]+)\/([^#]+)(?:#(.+))?$/.exec(name ?? "") ?? [];
  return model ? { providerID, model, variant } : undefined;
}

/** Variables and headers are left out whatever their names, since that is where a server's credentials go. */
function server(settings: McpServer) {
  const { enabled, timeout } = settings;
  const shared = { disabled: enabled === false || undefined, timeout: timeout ? { execution: timeout } : undefined };
  return settings.type === "local"
    ? { type: "local", command: settings.command, cwd: settings.cwd, ...shared }
    : { type: "remote", url: settings.url, ...shared };
}

export function wireConfig(config: Config): object[] {
  const settings = redactedSettings(config);
  const { shell, default_agent, username, instructions, tool_output, compaction, skills } = settings;
  const info = {
    shell,
    default_agent,
    username,
    instructions,
    tool_output,
    model: selection(settings.model),
    snapshots: settings.snapshot,
    share: "disabled",
    update: "disable",
    permissions: wireRules(config.rules),
    agents: each(settings.agent, ({ model, variant, prompt, description, mode, hidden, steps, disable }, name) => ({
      description,
      mode,
      hidden,
      model: selection(model, variant),
      system: prompt,
      steps: steps || undefined,
      disabled: disable,
      permissions: wireRules(config.agents.get(name)?.rules ?? []),
    })),
    commands: each(settings.command, ({ template, description, agent, model, variant, subtask }) => ({
      template,
      description,
      agent,
      model: selection(model, variant),
      subagent: subtask,
    })),
    providers: each(settings.provider, ({ name, env, npm, options, models }) => ({
      name,
      env,
      package: npm && `aisdk:${npm}`,
      settings: { baseURL: options?.baseURL },
      models: each(models, (model) => ({ modelID: model.id, name: model.name, limit: model.limit })),
    })),
    mcp: settings.mcp && { servers: each(settings.mcp, server) },
    plugins: settings.plugin?.map((entry) => (typeof entry === "string" ? entry : entry[0])),
    skills: skills && [...(skills.paths ?? []), ...(skills.urls ?? [])],
    compaction: compaction && {
      auto: compaction.auto,
      buffer: compaction.reserved,
      keep: { tokens: compaction.preserve_recent_tokens },
    },
  };
  return [{ type: "document", info }, ...config.folders.map((path) => ({ type: "directory", path }))];
}
