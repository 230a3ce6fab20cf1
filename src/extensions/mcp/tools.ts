// A server's tools, resources and prompts, as skiff's tools and commands.
import type { Prompt } from "@modelcontextprotocol/client";
import { Problem } from "../../base/errors.ts";
import { splitWords } from "../../config/template.ts";
import type { Tool } from "../../tools/tool.ts";
import type { OfferedCommand } from "../extension.ts";
import { withNameCharacters } from "../../model/wire.ts";
import { wholeToolAccess } from "../foreign-tools.ts";
import { hasResources } from "./catalogue.ts";
import { type Content, contentOf, resultOf } from "./content.ts";
import { nameTool } from "./names.ts";
import type { Server } from "./server.ts";

export interface McpTool extends Tool {
  /** This is a function so that the tool serializes to JSON as its definition alone. */
  server: () => Server;
}

interface ServerOperation {
  name: string;
  description: string;
  parameters: object;
  readOnly: boolean;
  act(input: Record<string, unknown>, signal: AbortSignal): Promise<Content>;
}

export function toolsOf(server: Server, taken: Set<string>): McpTool[] {
  return [...calls(server), ...resourceReader(server)].map((action) => {
    const { name, permission } = nameTool(server.name, action.name, taken);
    const { description, parameters, readOnly } = action;
    return {
      server: () => server,
      name,
      permission,
      description,
      parameters,
      concurrent: readOnly,
      async run(input, { guard, signal }) {
        await guard.permit(wholeToolAccess(permission, input, !readOnly));
        return { title: "", metadata: {}, ...(await action.act(input, signal)) };
      },
    };
  });
}

function calls(server: Server): ServerOperation[] {
  return server.catalogue.tools.map((toolDefinition) => {
    const { name, title, description, inputSchema, annotations } = toolDefinition;
    return {
      name,
      description: description || title || name,
      parameters: inputSchema,
      readOnly: annotations?.readOnlyHint === true,
      async act(input, signal) {
        const result = await server.use(
          (client, options) => client.callTool({ name, arguments: input }, { ...options, toolDefinition }),
          signal,
        );
        if (result.content?.some(({ type }) => type === "resource_link")) server.catalogue.linksResources = true;
        return resultOf(result);
      },
    };
  });
}

export async function readResource(server: Server, uri: string, signal?: AbortSignal): Promise<Content> {
  const { contents } = await server.use((client, options) => client.readResource({ uri }, options), signal);
  return contentOf(contents.map((resource) => ({ type: "resource", resource })));
}

function resourceReader(server: Server): ServerOperation[] {
  if (!hasResources(server.catalogue)) return [];
  const listing = () => {
    const { resources, templates } = server.catalogue;
    return [...resources, ...templates].map(
      (one) => `${"uri" in one ? one.uri : one.uriTemplate}: ${one.description ?? one.name}`,
    );
  };
  const act: ServerOperation["act"] = async ({ uri }, signal) =>
    typeof uri === "string" && uri
      ? readResource(server, uri, signal)
      : { output: listing().join("\n") || "None is listed." };
  const description = `Read a resource of ${server.name}. Without uri, list them.`;
  const parameters = { type: "object", properties: { uri: { type: "string" } } };
  return [{ name: "read_resource", description, parameters, readOnly: true, act }];
}

export const commandPrefix = (server: Server): string => `${withNameCharacters(server.name)}:`;

export const commandsOf = (server: Server): OfferedCommand[] =>
  server.catalogue.prompts.map((prompt) => command(server, prompt));

function command(server: Server, { name: prompt, description, arguments: wanted = [] }: Prompt): OfferedCommand {
  const name = commandPrefix(server) + withNameCharacters(prompt);
  const hints = wanted.map((_, at) => `$${at + 1}`);
  async function expand(args: string): Promise<string> {
    const all = splitWords(args);
    // As in a template, the last takes the rest.
    const words = wanted.map((_, at) => all.slice(at, at === wanted.length - 1 ? undefined : at + 1).join(" "));
    const missing = wanted.find(({ required }, at) => required && !words[at]);
    if (missing) {
      const usage = wanted.map((one) => (one.required ? one.name : `[${one.name}]`)).join(" ");
      throw new Problem(`/${name} needs ${missing.name}. Usage: /${name} ${usage}`);
    }
    const given = Object.fromEntries(wanted.flatMap((one, at) => (words[at] ? [[one.name, words[at]]] : [])));
    const { messages } = await server.use((client, options) =>
      client.getPrompt({ name: prompt, arguments: given }, options),
    );
    const blocks = messages.map(({ content }) => content).filter(({ type }) => type !== "image" && type !== "audio");
    return [contentOf(blocks).output, hints.length ? "" : args.trim()].filter(Boolean).join("\n\n");
  }
  return { name, description, hints, expand };
}
