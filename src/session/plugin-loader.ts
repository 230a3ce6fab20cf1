// Plugins get a client of the server's API, which lies above this layer, so the program hands their loader down.
// Every command loads this file: it must import only types.
import type { Config } from "../config/types.ts";
import type { Extension } from "../extensions/extension.ts";
import type { Runtime } from "./runtime.ts";

/** Gives the config as plugins have changed it, and their hooks. It is called only where there are any. */
export type PluginLoader = (config: Config, runtime: Runtime) => Promise<{ config: Config; extension: Extension }>;

export let pluginLoader: PluginLoader | undefined;

export function setPluginLoader(loader: PluginLoader): void {
  pluginLoader = loader;
}
