// Plugins run in skiff's process. This keeps their output, their stray errors and their `process.exit` from harming it.
import { AsyncLocalStorage } from "node:async_hooks";
import { Console } from "node:console";
import { Writable } from "node:stream";
import { messageOf } from "../../base/errors.ts";
import { mask } from "../../base/secrets.ts";
import { clip, printable } from "../../base/text.ts";
import type { PluginHost } from "./host.ts";
import { endStraysAtExit } from "./strays.ts";

/** Reports are limited so that a plugin which fails on every event does not flood the user. */
const MOST_REPORTS = 20;

/** Nothing listens here: a plugin's own `fetch` is answered in the process. A tool's input could not guess the name. */
export const SERVER_URL = `http://${crypto.randomUUID()}.skiff.invalid`;

const current = new AsyncLocalStorage<PluginScope | undefined>();
const scopes = new Set<PluginScope>();

/** Runs skiff's own code on a plugin's behalf. Whatever that sets going, such as a redraw, is not taken for the plugin's. */
export const outside = <T>(work: () => T): T => current.run(undefined, work);

/** One file or package of someone else's code. */
export class PluginScope {
  private readonly told = new Set<string>();

  constructor(
    /** Such as `Plugin guard.ts`. */
    readonly label: string,
    /** The path prefix of its code. */
    readonly home: string,
    readonly host: PluginHost,
  ) {
    if (!scopes.size) contain();
    scopes.add(this);
    for (const other of scopes) if (other !== this && other.home === home) scopes.delete(other);
  }

  /** A throw becomes a rejection. */
  run<T>(work: () => T): Promise<Awaited<T>> {
    return Promise.resolve(current.run(this, () => Promise.try(work)));
  }

  /** Tells the user, once for each message. `what` follows the label. */
  report(what: string): void {
    if (this.told.has(what) || this.told.size >= MOST_REPORTS) return;
    this.told.add(what);
    outside(() => this.host.notify(`${this.label} ${clip(printable(mask(what)), 1000)}`));
  }
}

function print(text: string): void {
  const scope = current.getStore();
  const { host } = scope ?? scopes.values().next().value!;
  for (const line of text.trimEnd().split("\n")) host.print(`${scope?.label ?? "A plugin"}: ${line}`);
}

const stackOf = (error: unknown) => (error instanceof Error && error.stack) || "";
const culprit = (error: unknown) => [...scopes].find(({ home }) => stackOf(error).includes(home));

function reportStray(error: unknown): void {
  const scope = culprit(error);
  if (scope) return scope.report(`failed in the background: ${messageOf(error)}`);
  const [first, ...others] = scopes;
  const orOthers = others.length ? `(or ${others.map(({ label }) => label).join(", ")}) ` : "";
  first!.report(`${orOthers}may have left this error unhandled: ${messageOf(error)}`);
}

function contain(): void {
  catchStrayErrors();
  divertOutput();
  quietenShell();
  answerOwnAddress();
  forbidExit();
  endStraysAtExit();
}

function catchStrayErrors(): void {
  process.on("unhandledRejection", reportStray);
  // This comes before any listener, such as the terminal UI's, which would take the error for skiff's own and quit.
  process.setUncaughtExceptionCaptureCallback((error) => {
    const isOwn = !culprit(error) && stackOf(error).includes(import.meta.dir);
    if (!isOwn || !process.emit("uncaughtException", error)) reportStray(error);
  });
}

function divertOutput(): void {
  const sink = new Writable({
    write(bytes: Buffer, _encoding, done) {
      print(bytes.toString());
      done();
    },
  });
  // skiff itself never uses the console.
  Object.assign(console, new Console(sink), { write: (...texts: string[]) => sink.write(texts.join("")) });
  for (const stream of [process.stdout, process.stderr]) {
    const write = stream.write.bind(stream) as (...args: unknown[]) => boolean;
    const divert = sink.write.bind(sink) as typeof write;
    stream.write = (...args: unknown[]) => {
      if (!current.getStore()) return write(...args);
      divert(...args);
      // The stream itself would never say that it has drained.
      return true;
    };
  }
}

/** Bun's shell, which skiff itself never uses, echoes a command's output. A command starts when it is first awaited. */
function quietenShell(): void {
  const shell = Bun.$.ShellPromise.prototype;
  const settle = Reflect.get(shell, "then") as (...handlers: unknown[]) => unknown;
  const started = new WeakSet<object>();
  Reflect.set(shell, "then", function (this: Bun.$.ShellPromise, ...handlers: unknown[]) {
    if (!started.has(this)) started.add(this.quiet());
    return settle.apply(this, handlers);
  });
}

function answerOwnAddress(): void {
  const { fetch } = globalThis;
  const routed = (...[target, init]: Parameters<typeof fetch>) => {
    const scope = current.getStore();
    const address = target instanceof Request ? target.url : String(target);
    if (!scope || URL.parse(address)?.origin !== SERVER_URL) return fetch(target, init);
    return scope.host.answer(new Request(target as Request, init));
  };
  globalThis.fetch = Object.assign(routed, { preconnect: fetch.preconnect });
}

function forbidExit(): void {
  const exit = process.exit.bind(process);
  process.exit = (code) => {
    if (current.getStore()) throw new Error("it called process.exit, which a plugin may not do");
    return exit(code);
  };
}
