// The panel that lists a session's background jobs, and follows one's log.
import { CircleCheck, CircleX, ListChecks, Square } from "lucide";
import { useEffect, useMemo, useState } from "preact/hooks";
import { printable } from "../../base/text.ts";
import { duration } from "../../present/figures.ts";
import type { JobInfo } from "../../workspace/jobs/types.ts";
import { jobState } from "../../workspace/jobs/wording.ts";
import { backend } from "../state/connection.ts";
import { linkTo, route } from "../state/route.ts";
import { useStore } from "../state/store.ts";
import { withHiddenShown } from "../text/colours.ts";
import { Button, Empty, Icon, Pending, Spinner } from "../ui/controls.tsx";
import { useLoaded, useStickToEnd } from "../ui/hooks.ts";
import type { PanelProps } from "../ui/panel.ts";
import { followJob, KEPT_OUTPUT, keyboardOf } from "./follow.ts";

export default function Jobs({ state, buttons }: PanelProps) {
  const sessionID = state.info.id;
  const { item } = useStore(route);
  const running = state.jobs?.map(({ id }) => id).join();
  const { value, error } = useLoaded(() => backend.listJobs({ sessionID }), [running, state.info.idle]);
  const jobs = value?.filter(({ background }) => background).reverse();
  const shown = jobs?.find(({ id }) => id === item) ?? jobs?.[0];
  return (
    <>
      <div class="bar title-only">
        <h2 class="grow">Jobs</h2>
        {buttons}
      </div>
      {!jobs && <Pending error={error} />}
      {jobs?.length === 0 && (
        <Empty icon={ListChecks} title="No jobs">
          <p>Servers, watchers and slow commands that the agent leaves running show up here, with their logs.</p>
        </Empty>
      )}
      {shown && (
        <ul class="jobs">
          {jobs!.map((job) => (
            <li key={job.id} class="flex-row">
              {" "}
              <a
                class="flex-row"
                href={linkTo({ sessionID, panel: "jobs", item: job.id })}
                aria-current={job === shown}
              >
                {job.status === "running" ? (
                  <Spinner />
                ) : (
                  <Icon of={job.exit === 0 ? CircleCheck : CircleX} class={job.exit === 0 ? "good" : "bad"} />
                )}
                <span class="cut grow mono">{withHiddenShown(job.command)}</span>
                <span class="muted aside">
                  {jobState(job).replace(/^(is|was|has) /, "")}
                  {job.ended && ` · ${duration(job.ended - job.started)}`}
                </span>
              </a>
              {job.status === "running" && (
                <Button
                  icon={Square}
                  label={`Stop ${job.command.slice(0, 80)}`}
                  class="stop"
                  action={() => backend.killJob({ jobID: job.id })}
                />
              )}
            </li>
          ))}
        </ul>
      )}
      {shown && <Log key={shown.id} job={shown} />}
    </>
  );
}

function Log({ job }: { job: JobInfo }) {
  const [{ text, screen }, setLog] = useState({ text: "", screen: "" });
  const { scroller } = useStickToEnd<HTMLDivElement>();
  const type = useMemo(() => keyboardOf(job.id), []);
  useEffect(
    () =>
      followJob(
        job.id,
        false,
        (page) =>
          setLog((log) => ({
            text: (log.text + printable(page.text)).slice(-KEPT_OUTPUT),
            screen: printable(page.screen),
          })),
        () => setLog((log) => ({ ...log, screen: "The job is gone." })),
      ),
    [],
  );
  function submit(form: HTMLFormElement) {
    type(`${new FormData(form).get("line") as string}${job.size ? "\r" : "\n"}`);
    form.reset();
  }
  return (
    <>
      <div ref={scroller} class="scroller log" role="region" aria-label="Log" tabIndex={0}>
        <pre class="verbatim">
          {text || screen ? [text, screen] : <span class="muted">It has printed nothing.</span>}
        </pre>
      </div>
      {job.acceptsInput && job.status === "running" && (
        <form class="bar foot" onSubmit={(event) => (event.preventDefault(), submit(event.currentTarget))}>
          <input
            type="text"
            name="line"
            class="grow"
            aria-label="Input for the job"
            placeholder="Type a line for the job"
            autocomplete="off"
            autocapitalize="off"
          />
          <Button submits>Send</Button>
        </form>
      )}
    </>
  );
}
