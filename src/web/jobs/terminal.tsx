// The panel with the user's own shell in the session's folder. The shell lives on while the page is closed.
import { FitAddon } from "@xterm/addon-fit";
import { Terminal } from "@xterm/xterm";
import { RotateCcw, SquareTerminal } from "lucide";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { backend } from "../state/connection.ts";
import { current } from "../state/current.ts";
import { attempt } from "../state/toasts.ts";
import { Button, Empty, Pending } from "../ui/controls.tsx";
import { useLoaded } from "../ui/hooks.ts";
import type { PanelProps } from "../ui/panel.ts";
import { followJob, keyboardOf } from "./follow.ts";

const TITLE = "skiff web";

/** Those that a phone's keyboard lacks. */
const KEYS = { Esc: "\x1b", Tab: "\t", "Ctrl+C": "\x03", "Ctrl+D": "\x04", Up: "\x1b[A", Down: "\x1b[B" };

async function shellIn(directory: string) {
  const jobs = await backend.listJobs({ directory });
  const open = jobs.findLast(
    ({ kind, status, title }) => kind === "terminal" && status === "running" && title === TITLE,
  );
  return open ?? backend.openTerminal({ directory, title: TITLE });
}

export default function TerminalPanel({ buttons }: PanelProps) {
  const directory = current.value.conversation.existingDirectory;
  const [starts, setStarts] = useState(0);
  const [endedID, setEndedID] = useState<string>();
  const { value: job, error } = useLoaded(() => shellIn(directory), [directory, starts]);
  async function restart() {
    if (job && job.id !== endedID) await backend.killJob({ jobID: job.id, forget: true });
    setStarts(starts + 1);
  }
  return (
    <>
      <div class="bar">
        <h2>Terminal</h2>
        <span class="muted cut grow">Your own shell, with no sandbox</span>
        <Button icon={RotateCcw} label="End this shell and start another" action={restart} />
        {buttons}
      </div>
      {!job && <Pending error={error} retry={restart} />}
      {job && job.id !== endedID && <Screen key={job.id} jobID={job.id} onEnd={() => setEndedID(job.id)} />}
      {job && job.id === endedID && (
        <Empty icon={SquareTerminal} title="The shell has ended">
          <Button action={restart}>Start another</Button>
        </Empty>
      )}
    </>
  );
}

/** xterm.js writes style elements, which the page's policy forbids. So it draws in a frame that allows those, and no script. */
function Screen({ jobID, onEnd }: { jobID: string; onEnd: () => void }) {
  const frame = useRef<HTMLIFrameElement>(null);
  const [isLoaded, setIsLoaded] = useState(false);
  const type = useMemo(() => keyboardOf(jobID), []);
  useEffect(() => {
    if (!isLoaded) return undefined;
    const inner = frame.current!.contentDocument!;
    const terminal = new Terminal({
      documentOverride: inner,
      fontFamily: getComputedStyle(document.body).getPropertyValue("--mono"),
      fontSize: 13,
      lineHeight: 1.2,
      minimumContrastRatio: 4.5,
      scrollback: 5000,
      screenReaderMode: true,
      theme: { background: "#111214", foreground: "#e6e6e9" },
    });
    const fit = new FitAddon();
    terminal.loadAddon(fit);
    terminal.open(inner.body);
    terminal.onResize((size) =>
      attempt(() => backend.updateJob({ jobID, size: { cols: size.cols, rows: size.rows } })),
    );
    // Tab belongs to the shell, so this is the keyboard's way out.
    terminal.attachCustomKeyEventHandler((event) => {
      if (event.key !== "Tab" || !event.shiftKey) return true;
      event.preventDefault();
      frame.current!.closest(".panel")!.querySelector("button")!.focus();
      return false;
    });
    // Earlier output may hold questions to the terminal, which must not be answered a second time.
    let isReplaying = true;
    terminal.onKey(() => (isReplaying = false));
    terminal.onData((keys) => (isReplaying && keys.startsWith("\x1b")) || type(keys));
    const stop = followJob(
      jobID,
      true,
      ({ text, cursor, size, job }) => {
        terminal.write(text, () => (isReplaying &&= cursor < size));
        if (job.status !== "running" && cursor >= size) onEnd();
      },
      onEnd,
    );
    const observer = new ResizeObserver(() => fit.fit());
    observer.observe(frame.current!);
    terminal.focus();
    return () => {
      stop();
      observer.disconnect();
      terminal.dispose();
    };
  }, [isLoaded]);
  return (
    <>
      <iframe
        ref={frame}
        class="terminal"
        title="Terminal. Shift+Tab leaves it"
        src="page/terminal.html"
        onLoad={() => setIsLoaded(true)}
      />
      <div class="bar foot terminal-keys" onMouseDown={(event) => event.preventDefault()}>
        {Object.entries(KEYS).map(([name, keys]) => (
          <Button class="small" action={() => type(keys)}>
            {name}
          </Button>
        ))}
      </div>
    </>
  );
}
