// One line of input.
import { Input } from "@earendil-works/pi-tui/dist/components/input.js";
import type { App } from "../app.ts";
import { CURSOR, clean, fit, wrap } from "../draw/text.ts";
import { muted, theme } from "../draw/theme.ts";
import { asPaste, withCursor } from "../editor.ts";
import { cancels } from "../terminal/keys.ts";
import { framed, hintLine } from "./panel.ts";

export class Field extends Input {
  constructor(
    private readonly hint = "",
    private readonly secret = false,
  ) {
    super({ prompt: "" });
    this.focused = true;
  }

  paste(text: string): void {
    this.handleInput(asPaste(clean(text.replace(/[\r\n]+/g, " "))));
  }

  line(width: number): string {
    const { length } = this.getValue();
    if (!length) return CURSOR + muted(fit(this.hint, width));
    return this.secret ? "•".repeat(Math.min(length, width - 1)) + CURSOR : withCursor(this.render(width)[0]!);
  }
}

interface LineRequest {
  title: string;
  note?: string;
  hint?: string;
  initial?: string;
  secret?: boolean;
  optional?: boolean;
  /** The question is withdrawn once this settles. */
  until?: Promise<unknown>;
}

/** Resolves with nothing if it is cancelled or withdrawn, or left empty and not `optional`. */
export function askLine(app: App, request: LineRequest): Promise<string | undefined> {
  const { title, note, hint, initial = "", secret, optional, until } = request;
  const field = new Field(hint, secret);
  field.paste(initial);
  return app.show((closePanel) => {
    let isOpen = true;
    const close = (answer?: string) => {
      if (isOpen) closePanel(answer);
      isOpen = false;
    };
    const withdraw = () => close();
    until?.then(withdraw, withdraw);
    return {
      render: (width) =>
        framed(theme.primary, clean(title), [
          ...(note ? wrap(clean(note), width - 2).map(muted) : []),
          field.line(width - 2),
          hintLine(["enter confirms", "esc cancels"], width - 2),
        ]),
      key(key) {
        if (cancels(key)) close();
        else if (key.name === "enter") close(field.getValue().trim() || (optional ? "" : undefined));
        else field.handleInput(key.sequence);
      },
      paste: (text) => field.paste(text),
    };
  });
}
