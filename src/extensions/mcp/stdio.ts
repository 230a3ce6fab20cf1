// The library's own stdio transport leaves a server in skiff's process group, where what it starts would outlive both.
import { type JSONRPCMessage, ReadBuffer, serializeMessage, type Transport } from "@modelcontextprotocol/client";
import { Child } from "../child.ts";
import { within } from "../waiting.ts";

const MAX_MESSAGE_MB = 32;

export class StdioTransport implements Transport {
  onclose?: () => void;
  onerror?: (error: Error) => void;
  onmessage?: (message: JSONRPCMessage) => void;
  /** Why the connection ended, if the server ended it. */
  cause?: string;
  private child?: Child;
  private closing?: Promise<void>;

  constructor(private readonly launch: ConstructorParameters<typeof Child>) {}

  start(): Promise<void> {
    const child = (this.child = new Child(...this.launch));
    const reading = this.read(child);
    void child.ended.then(async ({ how }) => {
      await within(100, reading);
      this.fail(how);
    });
    return Promise.resolve();
  }

  send(message: JSONRPCMessage): Promise<void> {
    // A broken pipe is reported as the server's exit, which tells more.
    this.child?.write(serializeMessage(message)).catch((error: Error) => this.onerror?.(error));
    return Promise.resolve();
  }

  close(): Promise<void> {
    if (this.closing) return this.closing;
    this.closing = this.child?.close() ?? Promise.resolve();
    this.onclose?.();
    return this.closing;
  }

  private fail(cause: string): void {
    if (!this.closing) this.cause = cause;
    void this.close();
  }

  private async read({ stdout }: Child): Promise<void> {
    const buffer = new ReadBuffer({ maxBufferSize: MAX_MESSAGE_MB * 2 ** 20 });
    for await (const chunk of stdout) {
      try {
        buffer.append(Buffer.from(chunk));
      } catch {
        return this.fail(`it sent a message over the limit of ${MAX_MESSAGE_MB} MB`);
      }
      while (this.deliver(buffer));
    }
  }

  /** Returns whether there may be more. A line that is no message, such as a stray log entry, is passed over. */
  private deliver(buffer: ReadBuffer): boolean {
    try {
      const message = buffer.readMessage();
      if (message) this.onmessage?.(message);
      return message !== null;
    } catch (error) {
      this.onerror?.(error as Error);
      return true;
    }
  }
}
