import { expect, test } from "bun:test";
import { until, world } from "../support/world.js";
import { host, refused } from "./v1-support.js";
import { host as hostV2 } from "./v2-support.js";

const files = { "a.txt": "one\n", ".gitignore": "started\n" };

test("1.x: a worktree is made, set up, reset and removed, and its work is not thrown away", async () => {
  using w = world({ files, git: true });
  const { sdk, server } = await host(w);
  const global = await server.events("/global/event");
  const { id: projectID } = await sdk.project.current();
  await sdk.project.update({ projectID, commands: { start: "echo project > started" } });
  const made = await sdk.worktree.create({
    worktreeCreateInput: { name: "my fix", startCommand: "echo own >> started" },
  });
  const { directory } = made;
  expect(made).toEqual({ name: "my-fix", directory: expect.stringContaining("/skiff/worktrees/") });
  await until(() =>
    global.all.some((event) => event.directory === directory && event.payload.type === "worktree.ready"),
  );
  await until(() => w.has(`${directory}/started`) && w.read(`${directory}/started`) === "project\nown\n");
  expect(await sdk.worktree.list()).toEqual([directory]);
  expect(await sdk.project.current({ directory })).toMatchObject({
    id: projectID,
    worktree: w.work,
    sandboxes: [directory],
  });
  expect((await refused(sdk.worktree.create({ worktreeCreateInput: { name: "my-fix" } }))).body.name).toBe(
    "WorktreeCreateFailedError",
  );

  w.put("a.txt", "two\n");
  expect(await sdk.worktree.reset({ worktreeResetInput: { directory, force: true } })).toBe(true);
  expect(w.read(`${directory}/a.txt`)).toBe("two\n");
  w.put(`${directory}/a.txt`, "work\n");
  expect((await refused(sdk.worktree.reset({ worktreeResetInput: { directory } }))).body.name).toBe(
    "WorktreeResetFailedError",
  );
  expect((await refused(sdk.worktree.remove({ worktreeRemoveInput: { directory } }))).body).toEqual({
    name: "WorktreeRemoveFailedError",
    data: { message: expect.stringContaining("a.txt") },
  });
  expect(await sdk.worktree.remove({ worktreeRemoveInput: { directory, force: true } })).toBe(true);
  expect({ listed: await sdk.worktree.list(), exists: w.has(directory) }).toEqual({ listed: [], exists: false });
});

test("1.x: a reset that fails changes nothing, and work can be landed after its session is deleted", async () => {
  using w = world({ files, git: true, config: { worktree: { setup: 'test ! -e "$HOME/offline"' } } });
  const { sdk } = await host(w);
  const { directory } = await sdk.worktree.create({ worktreeCreateInput: { name: "fix" } });
  w.put(`${directory}/a.txt`, "work\n");
  const state = () => w.sh(`git for-each-ref; git -C ${directory} status --porcelain; ls ${directory}/..`);
  const before = state();
  for (const [obstacle, cause] of [
    [".git/MERGE_HEAD", "middle of a merge"],
    ["~/offline", "worktree.setup"],
  ]) {
    w.sh(`git rev-parse HEAD > ${obstacle}`);
    const { body } = await refused(sdk.worktree.reset({ worktreeResetInput: { directory, force: true } }));
    w.sh(`rm ${obstacle}`);
    expect({ message: body.data.message, state: state() }).toEqual({
      message: expect.stringContaining(cause),
      state: before,
    });
  }

  const { id: sessionID } = await sdk.session.create({ directory });
  await sdk.session.delete({ sessionID, directory });
  expect((await w.skiff(["worktree", "list"])).stderr).toContain("skiff land NAME");
  const { stdout } = await w.skiff(["land", "fix"]);
  expect(w.read("a.txt")).toBe("work\n");
  expect((await w.skiff(["undo", "-s", /ses_\w+/.exec(stdout)[0]])).code).toBe(0);
  expect(w.read("a.txt")).toBe("one\n");
});

test("2.x: a worktree's sessions belong to the project, and removing its work needs force", async () => {
  await using h = await hostV2({ files, git: true });
  const { w, client } = h;
  const [{ id: projectID }] = await client.project.list();
  const { directory } = await client.worktree.create({ projectID, name: "fix" });
  await client.worktree.refresh({ projectID });
  expect(await client.worktree.list({ projectID })).toEqual([{ directory: w.work }, { directory, strategy: "git" }]);
  expect((await client.session.create({ location: { directory } })).projectID).toBe(projectID);
  await expect(client.worktree.create({ projectID, branch: "other" })).rejects.toMatchObject({ _tag: "WorktreeError" });
  await expect(client.worktree.list({ projectID: "none" })).rejects.toMatchObject({ _tag: "ProjectNotFoundError" });

  w.put(`${directory}/new.txt`, "work\n");
  await expect(client.worktree.remove({ projectID, directory, force: false })).rejects.toMatchObject({
    data: { forceRequired: true },
  });
  await client.worktree.remove({ projectID, directory, force: true });
  expect(await client.worktree.list({ projectID })).toEqual([{ directory: w.work }]);
});
