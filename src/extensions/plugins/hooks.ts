// OpenCode's hooks, as an extension.
import { messageOf, Problem } from "../../base/errors.ts";
import { newID } from "../../base/ids.ts";
import type { Config } from "../../config/types.ts";
import type { Model, ModelRequest } from "../../model/types.ts";
import type { Tool } from "../../tools/tool.ts";
import { stillBounded } from "../changed-result.ts";
import type { Extension, PromptContext } from "../extension.ts";
import type { EditableView, PluginHost } from "./host.ts";
import { checked, copy, type Hook, type Plugin, trigger } from "./plugin.ts";
import { anyMap, CallArguments, type Output, OUTPUTS } from "./shapes.ts";

export function extensionOf(plugins: Plugin[], own: Tool[], config: Config, host: PluginHost): Extension {
  const used = (...hooks: Hook[]) => plugins.some((plugin) => hooks.some((hook) => plugin.has(hook)));

  const change = <H extends keyof typeof OUTPUTS>(hook: H, input: object, output: Output<H>, signal?: AbortSignal) =>
    trigger(plugins, hook, input, output, (changed) => checked<unknown>(OUTPUTS[hook], changed) as Output<H>, signal);

  /** For a hook that works on a list, under `key`, in OpenCode's form. Undefined if no plugin changed it. */
  async function exchange<T>(
    hook: Hook,
    input: object,
    key: string,
    list: EditableView<T>,
    signal: AbortSignal,
    more = {},
  ) {
    let restored: T | undefined;
    const check = (changed: unknown, { scope }: Plugin) => {
      const output = checked(anyMap, changed);
      if (!Bun.deepEquals({ ...output, [key]: undefined }, more))
        scope.report(`changed more than ${key} in its ${hook} hook. skiff takes only the ${key}.`);
      restored = list.restore(output[key]);
      return output;
    };
    await trigger(plugins, hook, input, { ...more, [key]: list.shown }, check, signal);
    return restored;
  }

  function chatInput(promptContext: PromptContext, { info }: Model) {
    const { name = info.providerID, env = [], options = {} } = config.settings.provider?.[info.providerID] ?? {};
    const provider = { id: info.providerID, name, source: "config", env, options, models: {} };
    const { sessionID, agent } = promptContext;
    // OpenCode's types put the provider under `info`, and plugins read it both there and at the top.
    return {
      sessionID,
      agent,
      model: host.model(info),
      provider: { ...provider, info: provider },
      message: host.userMessage(promptContext),
    };
  }

  async function adjust(request: ModelRequest, promptContext: PromptContext, model: Model): Promise<ModelRequest> {
    const { sessionID, signal, temperature, topP, topK, maxOutputTokens, options = {}, headers = {} } = request;
    const input = chatInput(promptContext, model);
    const { system } = await change(
      "experimental.chat.system.transform",
      { sessionID, model: input.model },
      { system: [request.system] },
      signal,
    );
    return {
      ...request,
      system: system.filter(Boolean).join("\n\n"),
      ...(await change("chat.params", input, { temperature, topP, topK, maxOutputTokens, options }, signal)),
      ...(await change("chat.headers", input, { headers }, signal)),
    };
  }

  return {
    async tools(given, { signal }) {
      const tools = [...new Map([...given, ...own].map((tool) => [tool.name, tool])).values()];
      if (!used("tool.definition")) return tools;
      for (const [at, tool] of tools.entries()) {
        const { name: toolID, description, parameters } = tool;
        const definition = { description, parameters } as Output<"tool.definition">;
        tools[at] = { ...tool, ...(await change("tool.definition", { toolID }, definition, signal)) };
      }
      return tools;
    },

    async prompt(parts, promptContext) {
      const { sessionID, promptID: messageID, agent, model, command, signal } = promptContext;
      if (command && used("command.execute.before")) {
        const input = { command: command.name, sessionID, arguments: command.arguments };
        parts =
          (await exchange("command.execute.before", input, "parts", host.parts(parts, promptContext), signal)) ?? parts;
      }
      if (!used("chat.message")) return parts;
      const input = { sessionID, agent, model, messageID, variant: model?.variant };
      const message = host.userMessage(promptContext);
      return (
        (await exchange("chat.message", input, "parts", host.parts(parts, promptContext), signal, { message })) ?? parts
      );
    },

    async request(request, promptContext, model) {
      const transform = "experimental.chat.messages.transform";
      const messages =
        used(transform) && (await exchange(transform, {}, "messages", host.history(request), request.signal));
      if (messages) request = { ...request, messages };
      return used("experimental.chat.system.transform", "chat.params", "chat.headers")
        ? adjust(request, promptContext, model)
        : request;
    },

    async text(text, { sessionID, stepID: messageID, index }) {
      const input = { sessionID, messageID, partID: host.textPartID(messageID, index) };
      return (await change("experimental.text.complete", input, { text })).text;
    },

    async summary(instructions, sessionID) {
      const { prompt, context } = await change("experimental.session.compacting", { sessionID }, { context: [] });
      return prompt || [instructions, ...context].join("\n\n");
    },

    async resumes(promptContext, model, overflow) {
      const input = { ...chatInput(promptContext, model), overflow };
      return (await change("experimental.compaction.autocontinue", input, { enabled: true }, promptContext.signal))
        .enabled;
    },

    async smallModel(providerID) {
      if (!used("experimental.provider.small_model")) return undefined;
      const provider = await (await import("./providers.ts")).shownProvider(config, providerID, host);
      const { model } = await change("experimental.provider.small_model", { provider }, {});
      return model && { providerID: model.providerID, modelID: model.id };
    },

    async permission({ permission, patterns, always, metadata }, { sessionID, stepID: messageID, callID }) {
      // Both the shape in OpenCode's plugin types, and the newer one of its API.
      const older = {
        type: permission,
        pattern: patterns,
        title: patterns.join(", "),
        messageID,
        callID,
        time: { created: Date.now() },
      };
      const input = { ...older, id: newID("per"), sessionID, permission, patterns, always, metadata };
      return (await change("permission.ask", input, { status: "ask" })).status;
    },

    shellEnv: async (at) => (await change("shell.env", at, { env: {} })).env,

    /** Plugins guard calls with this hook, so a call that it has not passed is not made. */
    async beforeCall(tool, args, { sessionID, callID, signal }) {
      for (const plugin of plugins.filter((one) => one.has("tool.execute.before"))) {
        const output = { args: copy(args) };
        try {
          await plugin.call("tool.execute.before", [{ tool, sessionID, callID }, output], signal);
          args = checked(CallArguments, output).args;
        } catch (error) {
          signal.throwIfAborted();
          throw new Problem(`${plugin.scope.label} stopped this call: ${messageOf(error)}`);
        }
      }
      return args;
    },

    async afterCall(tool, args, result, { sessionID, callID, signal }) {
      const { title, output, metadata } = result;
      const input = { tool, sessionID, callID, args };
      const changed = await change("tool.execute.after", input, { title, output, metadata }, signal);
      return stillBounded(result, { ...result, ...changed });
    },
  };
}
