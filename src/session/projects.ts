// What sessions share per directory: config, providers and extensions. It follows changes to config, and leaves memory when idle.
import { loadConfig } from "../config/load.ts";
import type { Config } from "../config/types.ts";
import { combine, type Hooks } from "../extensions/extension.ts";
import { createProviders } from "../model/providers.ts";
import type { Providers } from "../model/types.ts";
import type { RuntimeOptions } from "./runtime.ts";

const IDLE_MS = 10 * 60_000;

export interface Project {
  config: Config;
  providers: Providers;
  hooks: Hooks;
}

interface Loaded {
  project: Promise<Project>;
  /** The runs that are using it. */
  holders: number;
  idle: Timer;
}

export class Projects {
  private readonly current = new Map<string, Loaded>();
  /** Those replaced by a newer config too, until their last run ends. */
  private readonly open = new Map<Project, Loaded>();

  constructor(private readonly options: RuntimeOptions) {}

  /** `trusted` is trust that was granted for one run or session. Stored trust applies either way. It never asks. */
  async get(directory: string, trusted = false): Promise<Project> {
    const [key, otherKey] = [`${trusted}:${directory}`, `${!trusted}:${directory}`];
    const other = await this.fresh(otherKey);
    // Where trust makes no difference, one project serves both, so that its servers are not started twice.
    if (other && (trusted ? !other.config.trust.skipped.length : !other.config.trust.wanted.length)) return other;
    return (await this.fresh(key)) ?? (this.current.get(key) ?? this.load(key, directory, trusted)).project;
  }

  /** Keeps the project's extensions running until the returned function is called. */
  hold(project: Project): () => void {
    const loaded = this.open.get(project);
    if (!loaded) return () => {};
    loaded.holders++;
    return () => {
      loaded.holders--;
      loaded.idle.refresh();
      this.closeUnused();
    };
  }

  /** Makes the next use of the directory load it afresh. */
  reload(directory: string): void {
    for (const trusted of [true, false]) this.current.delete(`${trusted}:${directory}`);
    this.closeUnused();
  }

  async close(): Promise<void> {
    await Promise.all([...this.open.keys()].map(({ hooks }) => hooks.close()));
  }

  private async fresh(key: string): Promise<Project | undefined> {
    const loaded = this.current.get(key);
    const project = await loaded?.project.catch(() => undefined);
    if (project && !project.config.stale()) {
      loaded?.idle.refresh();
      return project;
    }
    if (loaded) this.drop(key, loaded);
    return undefined;
  }

  private load(key: string, directory: string, trusted: boolean): Loaded {
    const idle = setTimeout(() => loaded.holders || this.drop(key, loaded), IDLE_MS).unref();
    const project = this.assemble(directory, trusted).then((made) => {
      this.open.set(made, loaded);
      return made;
    });
    const loaded: Loaded = { project, holders: 0, idle };
    this.current.set(key, loaded);
    return loaded;
  }

  private async assemble(directory: string, trusted: boolean): Promise<Project> {
    const config = await loadConfig({ directory, trusted, clean: this.options.clean });
    return { config, providers: createProviders(config.settings, this.options.providers), hooks: combine([]) };
  }

  private drop(key: string, loaded: Loaded): void {
    if (this.current.get(key) === loaded) this.current.delete(key);
    this.closeUnused();
  }

  private closeUnused(): void {
    const wanted = new Set(this.current.values());
    for (const [project, loaded] of this.open) {
      if (loaded.holders || wanted.has(loaded)) continue;
      this.open.delete(project);
      clearTimeout(loaded.idle);
      void project.hooks.close();
    }
  }
}
