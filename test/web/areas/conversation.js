import { expect, test } from "bun:test";
import { bash, call, refusal, together } from "../../support/model.js";
import { until, world } from "../../support/world.js";
import { startWeb } from "../server.js";
import { CART, DESKTOP, FIX_CART, lastSaid, openTab, PHONE } from "../support.js";

const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==";
const MODEL = {
  name: "Lab Medium",
  limit: { context: 20_000, output: 2000 },
  cost: { input: 3, output: 15 },
  modalities: { input: ["text", "image"] },
  variants: { high: { reasoningEffort: "high" } },
};
const ANSWER = `## The total ignored quantities

\`total\` added each price **once**. It now multiplies by the quantity:

\`\`\`js
const net = items.reduce((sum, item) => sum + item.price * item.quantity, 0);
\`\`\`

| Cart | Before | After |
|---|--:|--:|
| 3 mugs | 9.60 | 28.80 |

- [x] Rounding is [unchanged](https://example.com/rounding)
- [ ] Discounts are not covered`;

const waitFor = (file) => `until [ -e ${file} ]; do sleep 0.02; done`;
const todo = (content, status) => ({ content, status, priority: "high" });

export default function (device) {
  test("a turn shows its reasoning, calls, live output, to-dos, subagent and answer, and takes steering and a queue", async () => {
    const script = [
      {
        reasoning: "The sum may skip quantities.",
        ...together(
          call("read", { filePath: "src/cart.js" }),
          call("todowrite", { todos: [todo("Find the fault", "completed"), todo("Run the tests", "in_progress")] }),
        ),
      },
      call("task", { description: "Find the callers", prompt: "Who calls total?", subagent_type: "explore" }),
      "Only the checkout calls it.",
      together(FIX_CART, bash(`echo "4 tests passed"; ${waitFor("go")}`)),
      { text: ANSWER, pieceSize: 40 },
      "Added to the changelog.",
    ];
    using w = world({ files: CART, git: true, script, model: MODEL });
    await using tab = await openTab((await startWeb(w)).link, device);
    const { page, box } = tab;
    await tab.button("Model: Lab Medium").waitFor();
    await tab.auditOn(PHONE, "new");

    await box.pressSequentially("Fix the total in @car");
    await page.getByRole("option", { name: "src/cart.js" }).waitFor();
    await tab.auditOn(DESKTOP, "mention");
    await box.press("Tab");
    await box.evaluate((element, png) => {
      const clipboardData = new DataTransfer();
      clipboardData.items.add(new File([Uint8Array.fromBase64(png)], "receipt.png", { type: "image/png" }));
      element.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
    }, PNG);
    await tab.sees("receipt.png");
    await page.reload();
    expect(await box.inputValue()).toBe("Fix the total in @src/cart.js ");
    await page.getByLabel("Variant", { exact: true }).selectOption("high");
    await tab.texts(".choices .cut >> nth=2", ["High"]);
    await tab.click("Send");

    await tab.sees(/^4 tests passed$/);
    await page.getByRole("img", { name: "receipt.png" }).waitFor();
    expect(w.turns()[0]).toMatchObject({ reasoning_effort: "high" });
    expect(JSON.stringify(w.turns()[0].messages)).toMatch(
      /The price of a cart.*data:image\/png|data:image\/png.*The price of a cart/,
    );
    for (const text of ["Update the changelog", "Not this"]) {
      await box.fill(text);
      await tab.click(/^Queue/);
      await tab.sees(text, page.locator(".inbox"));
    }
    await tab.button("Take it back").last().click();
    await until(async () => (await box.inputValue()) === "Not this");
    await tab.sees("1 of 2 done");
    await tab.audit("working");
    await tab.send("Keep the rounding");
    await tab.sees("Added to the changelog.");
    expect(w.turns().slice(-2).map(lastSaid)).toEqual([
      expect.stringContaining("Keep the rounding"),
      "Update the changelog",
    ]);

    await tab.texts(".markdown :is(h3, strong, td, a)", [
      "The total ignored quantities",
      "once",
      "3 mugs",
      "9.60",
      "28.80",
      "unchanged",
    ]);
    await tab.texts(".code-block .token-kwd >> nth=0", ["const"]);
    await tab.auditOn(PHONE, "answer");
    expect(await page.getByText("The sum may skip").count()).toBe(0);
    await tab.click(/^Thought/);
    await tab.sees("The sum may skip quantities.");
    await tab.auditOn(DESKTOP, "calls");
    await tab.click(/^Context and cost: \d+% · \$0\.\d+/);
    await tab.sees("of 20.0k tokens", tab.dialog);
    await tab.auditOn(PHONE, "context");
    await page.keyboard.press("Escape");
    await tab.link("Open the subagent").click();
    await tab.sees("Only the checkout calls it.");
    await tab.click("Back to the parent session");
    await tab.sees("Added to the changelog.");
  });

  test("the clock of a run can tick after the run has ended, and before the next frame is drawn", async () => {
    using w = world({ script: [bash(waitFor("go")), "Over."] });
    await using tab = await openTab((await startWeb(w)).link, device);
    await tab.send("Wait");
    await tab.button("Run in the background").waitFor();
    await tab.page.evaluate(() => {
      const nextFrame = window.requestAnimationFrame;
      window.requestAnimationFrame = (draw) => setTimeout(() => nextFrame(draw), 1500);
    });
    w.put("go", "");
    await tab.sees("Over.");
    await tab.texts(".working", []);
  });

  test("trust, permissions and questions are answered on cards, and a run can be stopped or fail", async () => {
    const questions = [
      {
        question: "Which currency?",
        header: "Currency",
        options: [
          { label: "Euro", description: "Two decimals" },
          { label: "Yen", description: "No decimals" },
        ],
      },
    ];
    const script = [
      bash("touch a \u202e#"),
      FIX_CART,
      call("question", { questions }),
      { text: "Going on", end: "hang" },
      refusal(402, "Out of credit"),
    ];
    const files = {
      ...CART,
      "opencode.json": { formatter: { tidy: { command: ["true"], extensions: [".js"] } } },
      ".opencode/commands/tidy.md": "Tidy $ARGUMENTS",
    };
    using w = world({ files, script });
    await using tab = await openTab((await startWeb(w)).link, device);
    const { page, box } = tab;
    await page.getByLabel("Permission mode").selectOption("default");
    await box.fill("/tid");
    await page.getByRole("option", { name: "/tidy" }).click();
    await box.pressSequentially("the cart");
    await tab.click("Send");

    await tab.sees("Trust the config of");
    await until(async () => (await page.title()).startsWith("(1) Waiting for you"));
    await tab.auditOn(DESKTOP, "trust");
    await tab.click("Trust for this session");
    await tab.texts(".ask .command", ["touch a ⟨U+202E⟩#"]);
    await tab.auditOn(PHONE, "permission");
    await tab.click("Reject…");
    await page.getByLabel("What should it do instead?").fill("Edit the cart");
    await page.keyboard.press("Enter");
    await tab.texts(".ask .changed", ["", "*", "item", ".", "quantity"]);
    await tab.audit("permission-edit");
    await tab.click("Allow once");
    await page.getByLabel("Yen").check();
    await tab.audit("question");
    await tab.click("Answer");
    await tab.sees("Going on");
    await tab.click(/^Stop/);
    await tab.sees("Stopped", page.locator(".transcript"));
    expect({ prompt: lastSaid(w.turns()[0]), results: w.results(), ran: w.has("a") }).toEqual({
      prompt: expect.stringContaining("Tidy the cart"),
      results: [expect.stringContaining("Edit the cart"), expect.any(String), "Which currency?\nAnswer: Yen"],
      ran: false,
    });
    expect(w.read("src/cart.js")).toContain("item.quantity");

    await page.getByLabel("Agent", { exact: true }).selectOption("plan");
    await tab.send("Plan the rest");
    await tab.sees("Out of credit");
    expect(JSON.stringify(w.turns().at(-1).messages)).toMatch(/plan mode/i);
    await tab.send("/nonsense");
    await tab.sees("There is no command /nonsense");
    expect(await box.inputValue()).toBe("/nonsense");
    await tab.auditOn(PHONE, "errors");
  });

  if (device.isMobile) return;

  test("text from a model, a file or a command stays text, and nothing is fetched for it", async () => {
    let fetched = 0;
    using remote = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response(`${++fetched}`) });
    const html = `<img src="${remote.url}a" onerror="document.title='run'"><script>document.title='run'</script>`;
    const text = `${html}\n\nSee ![chart](${remote.url}b), [one](javascript:alert(1)), [two](&#106;avascript:alert(1)), [three](data:text/html,x) and <b>this</b> &amp; &lt;i&gt;.`;
    using w = world({
      files: { "a.html": html },
      script: [{ text: `${"> ".repeat(3000)}deep`, ...bash("cat a.html") }, text],
    });
    await using tab = await openTab((await startWeb(w)).link, device);
    await tab.send(html);
    await tab.sees("one, two, three and <b>this</b> & <i>.");
    await tab.texts(".output", [html]);
    expect({
      fetched,
      elements: await tab.page.locator("main :is(img, script, b)").count(),
      links: await tab.page.locator(".markdown a").evaluateAll((links) => links.map(({ href }) => href)),
    }).toEqual({ fetched: 0, elements: 0, links: [`${remote.url}b`] });
  });

  test("a long session opens at its end, and earlier messages come as it is scrolled", async () => {
    const steps = Array.from({ length: 70 }, (_, at) => ({
      text: `Step ${at}.`,
      ...call("glob", { pattern: `*.${at}` }),
    }));
    using w = world({ script: steps });
    const { events } = await w.json(["the first prompt"]);
    const web = await startWeb(w);
    await using tab = await openTab(web.link, device);
    await tab.link(/the first prompt/).click();
    await tab.sees("Step 69.");
    expect({ early: await tab.page.getByText("Step 5.").count(), url: tab.page.url() }).toEqual({
      early: 0,
      url: `${web.url}/#/${events[0].sessionID}`,
    });
    await tab.page.locator(".scroller").hover();
    await until(async () => (await tab.page.mouse.wheel(0, -5000), tab.page.locator(".bubble").count()));
    await tab.click("Go to the end");
    await tab.button("Go to the end").waitFor({ state: "detached" });
  });
}
