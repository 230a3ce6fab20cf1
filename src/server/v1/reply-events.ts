// The events of one assistant message while it is being written.
import { assistantInfo, type Reply } from "../../opencode/messages.ts";
import { blockPart, blockPartID, finishPart, patchPart, startPart, type WirePart } from "../../opencode/parts.ts";
import type { SessionInfo } from "../../session/state.ts";

/** Sends an event of one session. */
export type Emit = (type: string, properties?: object) => void;

export const emitPart = (emit: Emit, part: WirePart): void => emit("message.part.updated", { part, time: Date.now() });

/** Clients append deltas to the part as they last got it. So a part is announced before its deltas, and sent whole after them. */
export class ReplyEvents {
  /** For each block that was announced: its text as last sent whole, or false while it streams. */
  private sent: (string | false)[] = [];
  private started = false;

  constructor(
    private readonly sessionID: string,
    readonly id: string,
    private readonly emit: Emit,
  ) {}

  /** `step` already holds the added text. A call has none. */
  grew(step: Reply, index: number, added = ""): void {
    this.start();
    const block = step.blocks[index]!;
    if (this.sent[index] === undefined) {
      if (index > 0 && step.blocks[index - 1]) this.whole(step, index - 1);
      if (block.type === "call") return this.whole(step, index);
      const before = block.text.slice(0, block.text.length - added.length);
      emitPart(this.emit, { ...blockPart(this.sessionID, step, index), text: before });
    }
    if (block.type === "call") return;
    this.sent[index] = false;
    const partID = blockPartID(this.id, index);
    this.emit("message.part.delta", { messageID: this.id, partID, field: "text", delta: added });
  }

  /** Sends whatever is not yet with the client as it now stands, and takes back what has been dropped. */
  settle(step: Reply): void {
    if (step.blocks.length || step.finish) this.start();
    step.blocks.forEach((_, index) => this.whole(step, index));
    for (let index = step.blocks.length; index < this.sent.length; index++) this.remove(blockPartID(this.id, index));
    this.sent.length = step.blocks.length;
  }

  ended(info: SessionInfo, step: Reply): void {
    // An unfinished reply loses its calls, which moves any text that came after one.
    if (!step.finish) this.sent = this.sent.map((text) => text || false);
    this.settle(step);
    if (step.finish) {
      emitPart(this.emit, finishPart(this.sessionID, step));
      this.emit("message.updated", { info: assistantInfo(info, { ...step, ended: undefined }) });
    } else if (this.started && !step.blocks.length) this.remove(startPart(this.sessionID, step).id);
    const patch = patchPart(this.sessionID, step);
    if (patch) emitPart(this.emit, patch);
    this.emit("message.updated", { info: assistantInfo(info, step) });
  }

  private start(): void {
    if (!this.started) emitPart(this.emit, startPart(this.sessionID, this));
    this.started = true;
  }

  private whole(step: Reply, index: number): void {
    const block = step.blocks[index]!;
    const text = block.type === "call" ? "" : block.text;
    if (this.sent[index] !== text) emitPart(this.emit, blockPart(this.sessionID, step, index));
    this.sent[index] = text;
  }

  private remove(partID: string): void {
    this.emit("message.part.removed", { messageID: this.id, partID });
  }
}
