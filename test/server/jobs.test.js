import { expect, test } from "bun:test";
import { createOpencodeClient } from "@opencode-ai/sdk/v2/client";
import { Pty } from "@opencode/schema/pty";
import { heard, isAlive, untilFile } from "../support/jobs.js";
import { bash } from "../support/model.js";
import { serve } from "../support/server.js";
import { KEY, until, world } from "../support/world.js";
import { conforms, host, tagOf } from "./v2-support.js";

const TICKET_HEADER = { "x-opencode-ticket": "1" };

/** `opened` is false if the server refused it. */
async function attach(url, options) {
  const socket = new WebSocket(url.replace(/^http/, "ws"), options);
  const seen = { text: "", cursors: [], closed: undefined, type: (text) => socket.send(text) };
  socket.onmessage = ({ data }) =>
    typeof data === "string" ? (seen.text += data) : seen.cursors.push(JSON.parse(data.subarray(1)).cursor);
  const opened = await new Promise((resolve) => {
    socket.onopen = () => resolve(true);
    socket.onclose = ({ code }) => ((seen.closed = code), resolve(false));
  });
  return Object.assign(seen, { opened });
}

test("the 2.x client opens a terminal, types into it, resizes it, returns to it and removes it", async () => {
  await using h = await host({ files: { key: KEY } });
  const { pty } = h.client;
  const { data: made } = await pty.create({ command: "sh", title: "Mine", env: { MARK: "set" } });
  conforms(Pty.Info, made);
  const ptyID = made.id;
  const address = `${h.server.url}/api/pty/${ptyID}/connect`;
  const { ticket } = (await pty.connect.token({ ptyID, ...TICKET_HEADER })).data;
  expect((await attach(`${address}?ticket=guess`)).opened).toBe(false);
  const first = await attach(`${address}?ticket=${ticket}`);
  expect({ first: first.opened, reused: (await attach(`${address}?ticket=${ticket}`)).opened }).toEqual({
    first: true,
    reused: false,
  });

  await pty.update({ ptyID, size: { cols: 101, rows: 31 } });
  const elsewhere = { ptyID, title: "Refused", location: { directory: "/no/such/folder" } };
  expect(await tagOf(pty.update(elsewhere))).not.toBe("accepted");
  await h.client.model.list();
  first.type("echo $MARK-é $(stty size) $(cat key)-end\r");
  await until(() => /set-é 31 101 \S+-end/.test(first.text));
  expect(first.text).not.toContain(KEY);
  const second = await attach(`${address}?cursor=3`, { headers: h.server.headers });
  await until(() => second.cursors.length && second.text === first.text.slice(3));

  first.type("exit 5\r");
  await until(() => first.closed && second.closed);
  expect({ code: first.closed, listed: (await pty.list()).data }).toMatchObject({
    code: 1000,
    listed: [{ title: "Mine", status: "exited", exitCode: 5 }],
  });
  await pty.remove({ ptyID });
  expect(await tagOf(pty.get({ ptyID }))).toBe("PtyNotFoundError");
  expect(await tagOf(pty.create({ command: "no-such-program" }))).toBe("InvalidRequestError");
  expect(h.events.map(({ type }) => type).filter((type) => type.startsWith("pty."))).toEqual([
    "pty.created",
    "pty.updated",
    "pty.exited",
    "pty.deleted",
  ]);
});

test("the 1.x client lists shells and opens a terminal, which ends with all that it started", async () => {
  using w = world();
  const server = await serve(w, { as: "1.19.5" });
  const { pty } = createOpencodeClient({ baseUrl: server.url, headers: server.headers, throwOnError: true });
  const events = await server.events("/event");
  expect((await pty.shells()).data).toContainEqual({ path: "/bin/sh", name: "sh", acceptable: true });
  const { id: ptyID, ...made } = (await pty.create({})).data;
  expect(made).toEqual({
    title: "bash",
    command: "/bin/bash",
    args: ["-l"],
    cwd: w.work,
    status: "running",
    pid: expect.any(Number),
  });
  expect((await server.call(`POST /pty/${ptyID}/connect-token`)).status).toBe(403);
  const { ticket } = (await pty.connectToken({ ptyID }, { headers: TICKET_HEADER })).data;
  const terminal = await attach(`${server.url}/pty/${ptyID}/connect?ticket=${ticket}&cursor=-1`);
  terminal.type("sleep 60 & echo $! >pid; echo up-$((6*7))\r");
  await until(() => terminal.text.includes("up-42"));
  expect((await pty.remove({ ptyID })).data).toBe(true);
  await events.next("pty.deleted");
  expect({ alive: isAlive(w, "pid"), listed: (await pty.list()).data }).toEqual({ alive: false, listed: [] });
  await server.stop();
});

test("a command sent to the background wakes its idle session with a synthetic item, and dies with the session", async () => {
  const script = [
    bash(`echo begun; ${untilFile("go")}; echo late; exit 3`),
    "Waiting.",
    bash("echo $$ >pid; sleep 60", { background: true }),
  ];
  await using h = await host({ script });
  const s = await h.open();
  const { sessionID } = s;
  await s.prompt("go");
  const { id } = (await s.next("shell.created")).info;
  await until(async () => (await h.client.shell.output({ id })).data.output === "begun\n");
  await h.client.session.background({ sessionID });
  await s.ended();
  expect((await s.next("tool.success")).metadata).toMatchObject({ shellID: id, status: "running" });
  expect((await h.client.shell.list()).data).toMatchObject([{ id, status: "running", metadata: { sessionID } }]);

  s.begin(() => h.w.put("go", ""));
  await s.ended();
  expect(s.types()).toStartWith("shell.exited inbox.enqueued execution.started");
  expect((await s.next("inbox.enqueued")).item).toMatchObject({
    type: "synthetic",
    payload: { metadata: { source: "shell", shellID: id, jobID: id, state: "completed", exit: 3 } },
  });
  expect(heard(h.w.turns()[2])).toContain("exited with code 3.\nlate");
  await until(() => h.w.has("pid"));
  await h.client.session.remove({ sessionID });
  expect({ alive: isAlive(h.w, "pid"), listed: (await h.client.shell.list()).data }).toEqual({
    alive: false,
    listed: [],
  });
});

test("a message that steers does not wait for a long command", async () => {
  await using h = await host({ script: [bash("sleep 60")] });
  const s = await h.open();
  await s.prompt("go");
  await s.next("shell.created");
  await s.turn("STEER");
  expect(heard(h.w.turns()[1])).toMatch(/background, as job sh_[^]*STEER/);
});
