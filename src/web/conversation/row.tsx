// The one-line row that tool calls, reasoning and the like share, and the output under it.
import { ChevronRight, type IconNode } from "lucide";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { printable } from "../../base/text.ts";
import type { Media } from "../../model/types.ts";
import { classes, Icon, Spinner } from "../ui/controls.tsx";
import { openDialog } from "../ui/dialog.tsx";

/** In characters. Of a longer output the end is shown. */
const LONGEST_OUTPUT = 100_000;

interface RowProps {
  icon: IconNode;
  verb: string;
  subject?: string;
  isCode?: boolean;
  isRunning?: boolean;
  failure?: string;
  aside?: ComponentChildren;
  /** What shows while it is folded. */
  preview?: ComponentChildren;
  startsOpen?: boolean;
  /** Called only once it is unfolded. */
  body?: () => ComponentChildren;
}

export function Row({ icon, verb, subject, isCode, isRunning, failure, aside, preview, startsOpen, body }: RowProps) {
  const [chosen, setChosen] = useState<boolean>();
  const isOpen = Boolean(body && (chosen ?? startsOpen));
  const content = isOpen ? body!() : preview;
  const head = (
    <>
      {isRunning ? <Spinner /> : <Icon of={icon} class={classes(failure && "bad")} />}
      <span class="verb">{verb}</span>
      {subject && <span class={classes("cut", isCode && "mono")}>{subject}</span>}
      {aside && <span class="aside">{aside}</span>}
      {failure && <span class="aside bad">{failure}</span>}
    </>
  );
  return (
    <div class="row">
      {body ? (
        <button type="button" class="row-head flex-row" aria-expanded={isOpen} onClick={() => setChosen(!isOpen)}>
          {head}
          <Icon of={ChevronRight} class="chevron" />
        </button>
      ) : (
        <div class="row-head flex-row">{head}</div>
      )}
      {content && <div class="row-body">{content}</div>}
    </div>
  );
}

/** With `rows`, only that many of the last lines show. */
export function Output({ text, rows }: { text: string; rows?: number }) {
  const lines = printable(text.slice(-LONGEST_OUTPUT)).trimEnd().split("\n");
  const isCut = text.length > LONGEST_OUTPUT || lines.length > (rows ?? Infinity);
  return (
    <pre class="output verbatim" tabIndex={0}>
      {isCut && <span class="muted">{"…\n"}</span>}
      {lines.slice(-(rows ?? 0)).join("\n")}
    </pre>
  );
}

/** An image that is stored in the session. Anything else is only named. */
export function MediaView({ media: { mime, data, name = "image" } }: { media: Media }) {
  if (!/^image\/(png|jpeg|gif|webp)$/.test(mime)) return <span class="badge">{name}</span>;
  const image = () => <img src={`data:${mime};base64,${data}`} alt={name} />;
  return (
    <button
      type="button"
      class="thumbnail"
      onClick={() => void openDialog(name, () => <div class="lightbox">{image()}</div>)}
    >
      {image()}
    </button>
  );
}
