// Reading and changing config, and loading it afresh.
import { configFile } from "../../config/edit.ts";
import { patchConfig, userSettings } from "../../config/patch.ts";
import { redactedSettings } from "../../config/redact.ts";
import type { LocalBackend } from "../../session/backend.ts";
import { type Context, route } from "../route.ts";
import { Fields } from "../schemas.ts";
import { projectOf } from "../scope.ts";
import { publish } from "./events.ts";

const settingsAt = async (context: Context) => redactedSettings((await projectOf(context)).config);

/** Without a directory, every one that is loaded. */
function dispose(backend: LocalBackend, only?: string): void {
  for (const directory of backend.reload(only)) publish(backend, directory, "server.instance.disposed", { directory });
  if (!only) publish(backend, "global", "global.disposed", {});
}

export const configRoutes = [
  route({ method: "GET", path: "/config", summary: "The merged config, without keys", handle: settingsAt }),
  route({
    method: "PATCH",
    path: "/config",
    summary: "Write what differs from the merged config to the project's skiff.json; null removes a key",
    body: Fields,
    async handle(input) {
      const place = input.located();
      patchConfig(configFile(place), await settingsAt(input), input.body);
      dispose(input.backend, place.directory);
      return settingsAt(input);
    },
  }),
  route({
    method: "GET",
    path: "/global/config",
    summary: "The user's own config, without keys",
    handle: userSettings,
  }),
  route({
    method: "PATCH",
    path: "/global/config",
    summary: "Write what differs from it to the user's skiff.json; null removes a key",
    body: Fields,
    handle({ backend, body }) {
      patchConfig(configFile(), userSettings(), body);
      dispose(backend);
      return userSettings();
    },
  }),
  route({
    method: "POST",
    path: "/instance/dispose",
    summary: "Load a directory's config afresh, and tell clients to do the same; runs go on",
    handle: (context) => dispose(context.backend, context.located().directory),
  }),
  route({
    method: "POST",
    path: "/global/dispose",
    summary: "The same for every directory",
    handle: ({ backend }) => dispose(backend),
  }),
];
