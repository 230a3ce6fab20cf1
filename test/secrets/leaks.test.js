import { expect, test } from "bun:test";
import { generateKeyPairSync, randomBytes } from "node:crypto";
import { Store } from "../../src/session/store.ts";
import { bash, call, together } from "../support/model.js";
import { KEY, world } from "../support/world.js";

const madeUp = () => `q7${randomBytes(12).toString("hex")}Z3`;
const write = (filePath, content) => call("write", { filePath, content });
const edit = (filePath, oldString, newString) => call("edit", { filePath, oldString, newString });
const statuses = ({ calls }) => calls.map(({ status }) => status);

/** Large facts are compressed, so a search of the file would miss what they hold. */
function storedFacts(w) {
  let text = "";
  new Store(w.path("~/.local/share/skiff/sessions.db")).scan("true", [], ({ data }) => (text += data));
  return text;
}

test("a secret from any source reaches neither the model, the store, saved output, a trace nor an export", async () => {
  const names = ["variable", "dotenv", "nested", "npmrc", "remote", "aws", "history", "made", "replaced"];
  const secrets = Object.fromEntries(names.map((name) => [name, madeUp()]));
  const pem = generateKeyPairSync("rsa", { modulusLength: 1024 }).privateKey.export({ type: "pkcs8", format: "pem" });
  const bare = "cat .env apps/api/.env.local .npmrc ~/.aws/credentials | sed 's/.*[= ]//'; echo $CI_TOKEN";
  using w = world({
    git: true,
    files: {
      ".gitignore": ".env\n",
      ".envrc": `export OLD_TOKEN=${secrets.history}\n`,
      "apps/api/.env.local": `JWT_SECRET="${secrets.nested}"\n`,
      ".npmrc": `//registry.example.com/:_authToken=${secrets.npmrc}\n`,
      "notes.txt": pem,
      "show.sh": `${bare}; env; git remote -v; git diff; tail -n 4 ~/.ssh/id_rsa; grep -rn . notes.txt`,
      "make.sh": `echo ${secrets.made.replace(/./g, "$&''")} | sed s/^/NEW_SECRET=/ > .env.new; cut -d= -f2 .env.new`,
    },
    script: [
      together(bash("sh show.sh"), bash("sh show.sh; seq 30000"), bash("sh make.sh"), write("old.env", "PORT=1\n")),
      together(
        call("read", { filePath: "notes.txt" }),
        call("grep", { pattern: "q7" }),
        bash('echo "$CI_TOKEN" > ../seen'),
      ),
    ],
  });
  w.put(".env", `PAY_KEY=${secrets.dotenv}\nSTAGE=development-europe\n`);
  w.put(".envrc", "export PORT=1\n");
  w.put("old.env", `API_TOKEN=${secrets.replaced}\n`);
  w.put("~/.aws/credentials", `[default]\naws_secret_access_key = ${secrets.aws}\n`);
  w.put("~/.ssh/id_rsa", pem);
  w.sh(`git remote add origin https://me:${secrets.remote}@git.invalid/app.git`);

  const run = await w.json(["--mode", "full", "--trace", "trace", "go"], { env: { CI_TOKEN: secrets.variable } });
  expect(statuses(run)).toEqual(Array(7).fill("completed"));
  const places = {
    model: JSON.stringify(w.turns()),
    output: run.stdout + run.stderr,
    exported: (await w.skiff(["export"])).stdout,
    storeFile: w.sh("cat ~/.local/share/skiff/sessions.db* | tr -cd '[:print:]'"),
    store: storedFacts(w),
    saved: w.sh("cat ~/.local/share/skiff/tool-output/*"),
    trace: w.sh("cat trace/*.json* trace/responses/*"),
  };
  const wanted = Object.entries({ ...secrets, ...pem.split("\n").slice(1, -3) });
  const leaks = Object.entries(places).flatMap(([place, text]) =>
    wanted.filter(([, secret]) => text.includes(secret)).map(([name]) => `${name} in ${place}`),
  );
  expect(leaks).toEqual([]);
  for (const shown of ["[secret:PAY_KEY]", "CI_TOKEN=[secret:CI_TOKEN]", "development-europe", "@git.invalid/app.git"])
    for (const text of [w.results()[0], places.saved, places.store]) expect(text).toContain(shown);
  expect(w.read("../seen")).toBe(`${secrets.variable}\n`);
  expect(w.sh("git status --short")).not.toContain("trace");
  const bodies = w.turns().map(({ messages }) => JSON.stringify(messages).slice(0, -1));
  expect(bodies.slice(1).map((body, at) => body.startsWith(bodies[at]))).toEqual([true, true]);
});

test("a password of words, and a quoted one too, stays out of the diffs and previews that are stored", async () => {
  const files = { ".envrc": 'export DB_PASSWORD="sunshine"\nexport PORT=1\n', "weather.md": "sunshine\n" };
  const reads = [".envrc", "weather.md"].map((filePath) => call("read", { filePath }));
  using w = world({ files, script: [edit(".envrc", "PORT=1", "PORT=2"), ...reads] });
  const { calls } = await w.json(["go"]);
  expect(calls.map((one) => JSON.stringify(one).includes("sunshine"))).toEqual([false, false, true]);
  expect(w.read(".envrc")).toBe('export DB_PASSWORD="sunshine"\nexport PORT=2\n');
});

test("a call runs as the model wrote it, and a command that holds a mask does not run", async () => {
  const secret = madeUp();
  const drive = { type: "local", enabled: false, command: ["true"], environment: { CREDENTIALS: "credentials.json" } };
  using w = world({
    config: { mcp: { drive } },
    script: [bash(`echo ${secret} credentials.json > a`), bash("echo [secret:CI_TOKEN] > b")],
  });
  await w.run(["go"], { env: { CI_TOKEN: secret } });
  expect({ a: w.read("a"), b: w.has("b") }).toEqual({ a: `${secret} credentials.json\n`, b: false });
  expect(w.results()[1]).toMatch(/^Not run: \[secret:CI_TOKEN\].*"\$CI_TOKEN"/);
  expect(JSON.stringify(w.turns())).toContain("echo [secret:CI_TOKEN] credentials.json");
});

test("file tools put a value back where it was or where git ignores it, and never write a mask", async () => {
  const secret = madeUp();
  using w = world({
    git: true,
    files: { ".gitignore": "local/\n", conf: `key=${KEY}\nport=1\n`, "app.js": `pay("${secret}");\n`, "b.js": "1\n" },
    script: [
      write("conf", "key=[secret:apiKey]\nport=2\n"),
      edit("app.js", 'pay("[secret:CI_TOKEN]")', 'charge("[secret:CI_TOKEN]")'),
      write("local/new/settings", "token=[secret:CI_TOKEN]\n"),
      write("about.md", "A mask looks like [secret:NAME].\n"),
      edit("b.js", "1", "[secret:CI_TOKEN]"),
      write("new.js", "[secret:CI_TOKEN]"),
      write("local/unknown", "[secret:MADE_UP]"),
      write("local/own", "[secret:apiKey]"),
    ],
  });
  const run = await w.json(["go"], { env: { CI_TOKEN: secret } });
  expect(statuses(run)).toEqual([...Array(4).fill("completed"), ...Array(4).fill("error")]);
  expect(w.sh("cat conf app.js local/new/settings b.js; ls local; test ! -e new.js")).toBe(
    `key=${KEY}\nport=2\ncharge("${secret}");\ntoken=${secret}\n1\nnew\n`,
  );
  expect(run.stdout + JSON.stringify(w.turns())).not.toMatch(new RegExp(`${secret}|${KEY}`));
});

test("a patch puts a value back too, and a mask that has changed its meaning since a restart does not swap two secrets", async () => {
  const [inFile, inEnvironment] = [madeUp(), madeUp()];
  const patch = (...lines) =>
    call("apply_patch", { patchText: ["*** Begin Patch", ...lines, "*** End Patch"].join("\n") });
  using w = world({
    files: { "secrets.ini": `PAY_TOKEN=${inFile}\n` },
    script: [
      patch(
        "*** Update File: secrets.ini",
        "@@",
        "-PAY_TOKEN=[secret:PAY_TOKEN]",
        "+PAY_TOKEN=[secret:PAY_TOKEN] # live",
      ),
      "Done.",
      patch("*** Add File: secrets.ini", "+PAY_TOKEN=[secret:PAY_TOKEN]"),
    ],
  });
  w.put("~/.config/opencode/skiff.json", { model: "lab/gpt-5", provider: { lab: { models: { "gpt-5": {} } } } });
  await w.run(["go"]);
  await w.run(["--continue", "again"], { env: { PAY_TOKEN: inEnvironment } });
  expect(w.results().at(-1)).toContain("holds another PAY_TOKEN");
  expect(w.read("secrets.ini")).toBe(`PAY_TOKEN=${inFile} # live\n`);
});

test("a key that streams in pieces is not printed, whatever Bun's variables ask for, which commands still get", async () => {
  using w = world({ script: [bash("echo $BUN_CONFIG_VERBOSE_FETCH"), { text: `It is ${KEY}, as`, pieceSize: 2 }] });
  const { stdout, stderr } = await w.run(["go"], { env: { BUN_CONFIG_VERBOSE_FETCH: "curl" } });
  expect({ stdout, results: w.results() }).toEqual({ stdout: "It is [secret:apiKey], as\n", results: ["curl\n"] });
  expect(stderr).not.toMatch(/sk-lab|Bearer/);
});

test("with no call at all, a secret in a prompt, a rule file or a reply is masked", async () => {
  const secret = madeUp();
  const run = async ({ files, prompt = "hello", text = "Hello." }) => {
    using w = world({ files: { ".env": `PAY_KEY=${secret}`, ...files }, script: [{ text, pieceSize: 3 }] });
    const { stdout } = await w.run([prompt]);
    return (stdout + JSON.stringify(w.turns())).match(/\[secret:\w+\]|q7\w+/g);
  };
  const cases = [{ prompt: `use ${secret}` }, { files: { "AGENTS.md": secret } }, { text: `It is ${secret}` }];
  expect(await Promise.all(cases.map(run))).toEqual(Array(3).fill(["[secret:PAY_KEY]"]));
});

test("debug config shows no secret, be it in a header, a flag, an address or a variable", async () => {
  const [a, b, c, d] = [1, 2, 3, 4].map(madeUp);
  const command = ["server", "--header", `Authorization: Bearer ${a}`, "--db-pass", b, `redis://:${c}@db`];
  const environment = { DB_PASS: "sunshine", OTHER: "{env:CI_TOKEN}", STAGE: "europe" };
  using w = world({ config: { mcp: { db: { type: "local", enabled: false, command, environment } } } });
  const { stdout } = await w.skiff(["debug", "config"], { env: { CI_TOKEN: d } });
  expect(stdout).toContain('"STAGE": "europe"');
  expect(stdout).not.toMatch(new RegExp([a, b, c, d, KEY, "sunshine"].join("|")));
});

test("secrets in UTF-16 files are masked in what commands print", async () => {
  const [little, big, appended, accented] = [madeUp(), madeUp(), madeUp(), madeUp()];
  const wide = (text) => Buffer.from(text, "utf16le");
  const files = {
    ".env": wide(`\ufeffWIN_TOKEN=${little}\r\nWIN_SECRET=é${accented}\r\nWIN_PASSWORD=sunshine\r\n`),
    ".env.big": wide(`\ufeffWIDE_TOKEN=${big}\r\n`).swap16(),
    ".env.mixed": Buffer.concat([Buffer.from("PORT=1\n"), wide(`WEB_TOKEN=${appended}\r\n`)]),
  };
  const commands = [
    "cat .env* | cut -d= -f2",
    "cat .env*",
    "grep -ra W .",
    "iconv -f utf-16 -t utf-8 .env | cut -d= -f2 | head -2",
  ];
  using w = world({ files, script: [together(...commands.map((command) => bash(command)))] });
  await w.run(["--auto", "go"]);
  const [bare, ...results] = w.results().map((text) => text.replaceAll("\0", ""));
  expect(results[0]).toContain("WIN_TOKEN=[secret:WIN_TOKEN]");
  expect(results.join()).not.toContain("sunshine");
  const everything = [bare, ...results, storedFacts(w).replaceAll("\\u0000", "")].join();
  expect([little, big, appended, accented].filter((secret) => everything.includes(secret))).toEqual([]);
});

test("a token in a URL has the same mask in a command's output as in a file that is read", async () => {
  const script = [together(bash("cat .env"), bash("git remote -v"), call("read", { filePath: ".env" }))];
  using w = world({ git: true, script, files: { ".env": `SENTRY_DSN=https://${madeUp()}@o1.example.com/1\n` } });
  w.sh(`git remote add origin https://${madeUp()}@git.invalid/app.git`);
  await w.run(["--auto", "go"]);
  const line = expect.stringContaining("SENTRY_DSN=https://[secret:SENTRY_DSN.token]@o1.example.com/1");
  expect(w.results()).toEqual([line, expect.stringContaining("https://[secret:url.token]@git.invalid"), line]);
});

test("a secret in a check is not stored, and a session that has lost it asks the model nothing", async () => {
  const [first, second] = [madeUp(), madeUp()];
  using w = world();
  expect((await w.run(["--until", `API_TOKEN=${first} true`, "go"])).code).toBe(0);
  expect((await w.run(["-c", "--until", `API_TOKEN=${second} true`, "go"])).code).toBe(0);
  expect(storedFacts(w)).not.toMatch(new RegExp(`${first}|${second}`));
  const other = await w.run(["-c", "go"], { env: { API_TOKEN: first } });
  expect(other).toMatchObject({ code: 1, stderr: expect.stringContaining("check was not run") });
  expect(w.turns()).toHaveLength(2);
});

test("UTF-16 is masked in a piped prompt, and at the start of a line that has no byte order mark", async () => {
  const secret = madeUp();
  const bare = Buffer.from(`${secret}\r\n`, "utf16le");
  using w = world({ files: { ".env": `API_TOKEN=${secret}\n`, "wide.txt": bare }, script: [bash("cat wide.txt")] });
  await w.run(["go"], { stdin: bare });
  expect(w.results()[0]).toContain("[secret:API_TOKEN]");
  expect((JSON.stringify(w.turns()) + storedFacts(w)).replaceAll("\\u0000", "")).not.toContain(secret.slice(1));
});
