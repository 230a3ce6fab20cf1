import { expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { world } from "../support/world.js";

const greeter = (version) => ({
  manifest: {
    name: "@lab/greeter",
    version,
    type: "module",
    exports: { "./server": { import: "./lib/server.js" } },
    dependencies: { word: "1.0.0" },
    peerDependencies: { "@opencode-ai/plugin": "*" },
    scripts: { postinstall: "touch $HOME/script-ran" },
  },
  files: {
    "lib/server.js": `import "@opencode-ai/plugin"; import word from "word";
      export default { id: "greeter", server: async () => ({ "experimental.text.complete"(_, output) { output.text = word + " ${version}" } }) }`,
  },
});
const WORD = {
  manifest: { name: "word", version: "1.0.0", main: "w.js" },
  files: { "w.js": 'module.exports = "hello"' },
};

/** An npm registry on loopback, which `w` is pointed at. */
function registry(w, packages) {
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      const [name, version] = decodeURIComponent(new URL(request.url).pathname.slice(1)).split("/-/");
      const found = packages.filter(({ manifest }) => manifest.name === name);
      if (!found.length) return Response.json({ error: "Not found" }, { status: 404 });
      if (version) {
        const { manifest, files } = found.find((one) => `${one.manifest.version}.tgz` === version);
        const entries = Object.entries({ ...files, "package.json": JSON.stringify(manifest) });
        const archive = new Bun.Archive(Object.fromEntries(entries.map(([path, text]) => [`package/${path}`, text])), {
          compress: "gzip",
        });
        return new Response(await archive.bytes());
      }
      const versions = found.map(({ manifest }) => [
        manifest.version,
        { ...manifest, dist: { tarball: `${server.url}${name}/-/${manifest.version}.tgz` } },
      ]);
      return Response.json({
        name,
        versions: Object.fromEntries(versions),
        "dist-tags": { latest: versions.at(-1)[0] },
      });
    },
  });
  w.env.npm_config_registry = server.url.href;
  return server;
}

test("an npm plugin is installed visibly and without scripts, by several skiffs at once, and then needs no registry", async () => {
  using w = world({ config: { plugin: ["@lab/greeter"] } });
  {
    using _ = registry(w, [greeter("1.0.0"), WORD]);
    const runs = await Promise.all([w.run(["go"]), w.run(["go"]), w.run(["go"])]);
    expect(runs.map(({ stdout }) => stdout)).toEqual(Array(3).fill("hello 1.0.0\n"));
    expect(runs.map(({ stderr }) => stderr).join()).toContain("Installing the plugin @lab/greeter");
  }
  expect(readdirSync(w.path("~/.cache/skiff/plugins"))).toHaveLength(1);
  expect(w.has("~/script-ran")).toBe(false);
  const { stdout, stderr } = await w.run(["go"], { env: { PATH: "/nowhere" } });
  expect([stdout, /install/i.test(stderr)]).toEqual(["hello 1.0.0\n", false]);
});

test("a failed install is reported, the run goes on, and config is left alone", async () => {
  using w = world({ config: { plugin: ["absent"] } });
  using _ = registry(w, []);
  const failed = (cause) => ({
    code: 0,
    stdout: "Done.\n",
    stderr: expect.stringMatching(`Plugin absent could not be loaded.*${cause}`),
  });
  expect(await w.run(["go"])).toMatchObject(failed("404"));
  expect(await w.run(["go"], { env: { PATH: "/nowhere" } })).toMatchObject(failed("npm was not found"));
  expect(await w.skiff(["plugin", "absent"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("absent was not added"),
  });
  expect([w.has("skiff.json"), readdirSync(w.path("~/.cache/skiff/plugins"))]).toEqual([false, []]);
});

test("a package that a local plugin imports is never fetched behind the user's back", async () => {
  using w = world({ files: { "~/.config/opencode/plugins/p.js": 'import "word"; export default () => ({})' } });
  using server = registry(w, [WORD]);
  const { stderr } = await w.run(["go"], { env: { BUN_CONFIG_REGISTRY: server.url.href } });
  expect(stderr).toMatch(/Plugin p.js could not be loaded.*word/);
});

test("skiff plugin adds one to the project, which can use it at once, and --force updates it", async () => {
  using w = world({ files: { "skiff.json": '{\n  // mine\n  "username": "ada"\n}\n' } });
  const packages = [greeter("1.0.0"), WORD];
  using _ = registry(w, packages);
  expect((await w.skiff(["plugin", "@lab/greeter"])).code).toBe(0);
  expect((await w.run(["go"])).stdout).toBe("hello 1.0.0\n");
  packages.push(greeter("2.0.0"));
  await w.skiff(["plug", "-f", "@lab/greeter"]);
  expect((await w.run(["go"])).stdout).toBe("hello 2.0.0\n");
  expect(w.read("skiff.json").match(/mine|greeter/g)).toEqual(["mine", "greeter"]);
});

test("adding a plugin grants no trust that the project was waiting for", async () => {
  using w = world({ files: { "p.js": "export default () => ({})", "opencode.json": { shell: "/bin/sh" } } });
  expect((await w.skiff(["plugin", "./p.js"])).stderr).toContain("skiff trust");
  expect((await w.run(["go"])).stderr).toContain("not trusted");
  await w.skiff(["plugin", "-g", "./p.js"]);
  expect(["skiff.json", "~/.config/opencode/skiff.json"].map((file) => JSON.parse(w.read(file)).plugin)).toEqual([
    ["./p.js"],
    [w.path("p.js")],
  ]);
});
