import type { AgentEvent } from "./types.ts";

/** Hands events to the host's callback, and stops the work at the first failure of the host's own code. */
export class Listener {
  private readonly faults: unknown[] = [];

  constructor(
    private readonly onEvent: ((event: AgentEvent) => unknown) | undefined,
    private readonly stop: () => void,
  ) {}

  readonly fail = (error: unknown): void => {
    if (this.faults.push(error) === 1) this.stop();
  };

  /** An async callback is not waited for. Left unhandled, its rejection would end the host. */
  emit(event: AgentEvent): void {
    try {
      if (!this.faults.length) Promise.resolve(this.onEvent?.(event)).catch(this.fail);
    } catch (error) {
      this.fail(error);
    }
  }

  throwIfFailed(): void {
    if (this.faults.length) throw this.faults[0];
  }
}
