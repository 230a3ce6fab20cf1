import { expect, test } from "bun:test";
import { bash } from "../../support/model.js";
import { basic } from "../../support/server.js";
import { until, world } from "../../support/world.js";
import { started } from "../../tui/terminal.js";
import { endingDetached } from "../../work/support.js";
import { startWeb } from "../server.js";
import { CART, DESKTOP, FIX_CART, openTab, PHONE } from "../support.js";

/** Headless Chromium shows no notifications, so the page's are collected. */
function collectNotifications() {
  if (!isSecureContext) return;
  window.notified = [];
  window.Notification = class {
    static permission = "granted";
    constructor(title, { body }) {
      window.notified.push({ title, body });
    }
  };
}

export default function (device) {
  test("every project's sessions are listed live, a detached one that waits comes first and is answered, and each can be managed", async () => {
    const files = { ...CART, "~/site/docs/index.md": "" };
    using w = world({
      files,
      git: true,
      model: { cost: { input: 30, output: 150 } },
      script: [FIX_CART, "Fixed.", "It uses tabs.", bash("touch deployed"), "It is deployed."],
    });
    using _ = endingDetached(w);
    await w.run(["--until", "grep -q quantity src/cart.js", "Fix the cart's total"]);
    await w.run(["Explain the style guide"], { cwd: w.path("~/site") });
    await using tab = await openTab((await startWeb(w)).link, device);
    await tab.page.evaluate(collectNotifications);
    const { page } = tab;
    const list = await tab.sessions();
    await tab.texts(".sidebar .session-title", ["Explain the style guide", "Fix the cart's total"]);
    await tab.sees(/^passed\s*· work\s*\+1 −1\s*\$0\.\d+$/, list);

    await w.run(["--detach", "--mode", "default", "--title", "Deploy to staging", "deploy"]);
    await tab.texts(".sidebar h2", ["Needs you", "Today"]);
    expect(await page.title()).toBe("(1) Waiting for you · skiff");
    if (!device.isMobile)
      expect(await page.evaluate(() => window.notified)).toEqual([
        { title: "Deploy to staging", body: "work: waiting for you" },
      ]);
    await tab.audit("sessions");
    await list.getByRole("link", { name: /Deploy to staging/ }).click();
    await tab.click("Allow once");
    await tab.sees("It is deployed.");
    expect(w.has("deployed")).toBe(true);
    await until(async () => (await page.title()) === "Deploy to staging · skiff");

    await tab.click("Session actions");
    await tab.auditOn(DESKTOP, "menu");
    await tab.click("Rename");
    await page.getByLabel("Title").fill("Ship it");
    await page.keyboard.press("Enter");
    await tab.texts("h1", ["Ship it"]);
    const original = page.url();
    await tab.act("Fork");
    await until(() => page.url() !== original);
    await tab.sees("It is deployed.");
    await tab.act("Delete");
    await tab.auditOn(DESKTOP, "delete");
    await tab.click("Delete", tab.dialog);
    await tab.sees("What shall we work on?");
    await tab.sessions();
    await tab.texts(".sidebar .session-title", ["Ship it", "Explain the style guide", "Fix the cart's total"]);
    await page.getByLabel("Search sessions").fill("STYLE");
    await tab.texts(".sidebar .session-title", ["Explain the style guide"]);

    await tab.click("New session");
    await tab.click(/^Folder: /);
    await page.getByLabel("Path").fill("~/site/");
    await page.getByRole("option", { name: "docs" }).waitFor();
    await tab.auditOn(PHONE, "folder");
    await page.getByRole("option", { name: "docs" }).click();
    await tab.click("Use this folder");
    await tab.button(`Folder: ${w.path("~/site/docs")}`).waitFor();
    await tab.send("!pwd");
    await tab.texts(".output", [w.path("~/site/docs")]);
  });

  if (device.isMobile) return;

  test("a session that is open in a terminal is answered from the page, and one that is gone says so", async () => {
    using w = world({ script: [bash("touch made"), "It is made."] });
    using terminal = await started(w, ["--mode", "default"]);
    await terminal.send("make it", "Run this command?");
    const web = await startWeb(w);
    await using tab = await openTab(web.link, device);
    await tab.link(/waiting for you/).click();
    await tab.click("Allow once");
    await Promise.all([tab.sees("It is made."), terminal.sees("It is made.")]);
    await tab.page.goto(`${web.url}/#/ses_gone`);
    await tab.texts(".empty [role=alert]", [expect.stringContaining("ses_gone")]);
    await tab.audit("missing");
  });

  test("setting another check keeps the session's number of rounds", async () => {
    using w = world({ git: true });
    const { sessionID } = (await w.json(["--until", "true", "--max-rounds", "9", "go"])).events[0];
    const web = await startWeb(w);
    await using tab = await openTab(web.link, device);
    await tab.link(/passed/).click();
    await tab.sees("The check passed");
    await tab.send("/until test -d .");
    const init = {
      method: "POST",
      headers: { authorization: basic(web.secret) },
      body: JSON.stringify({ id: sessionID }),
    };
    const checkOf = async () => (await (await fetch(`${web.url}/skiff/list`, init)).json()).result[0].check;
    await until(async () => (await checkOf()).command !== "true");
    expect(await checkOf()).toEqual({ command: "test -d .", maxRounds: 9 });
  });

  test("the keyboard alone sends, approves, reviews, comments, and changes the session and the theme", async () => {
    using w = world({ files: CART, script: [FIX_CART], config: { permission: { edit: "ask" } } });
    await using tab = await openTab((await startWeb(w)).link, device);
    const { page } = tab;
    const { keyboard } = page;
    const focused = () => page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.textContent);
    const enter = async (text) => (await keyboard.type(text), keyboard.press("Enter"));
    await tab.box.waitFor();
    await enter("Fix it");
    await tab.sees("Edit src/cart.js?");
    // A key that was meant for the prompt box answers nothing.
    await keyboard.press("Enter");
    await keyboard.press("Shift+Tab");
    expect({ focused: await focused(), edited: w.read("src/cart.js").includes("quantity") }).toEqual({
      focused: "Allow once",
      edited: false,
    });
    await keyboard.press("Enter");
    await tab.sees("Done.");
    await enter("/diff");
    await tab.sees("1 file");
    await until(async () => (await keyboard.press("Tab"), (await focused()) === "Comment on line 2"));
    await keyboard.press("ArrowDown");
    await keyboard.press("Enter");
    await tab.page.getByLabel("Your comment on line 3").waitFor();
    await keyboard.type("Say per item");
    await keyboard.press("Control+Enter");
    await tab.sees("1 comment");
    expect(await focused()).toBe("Comment on line 3");
    await keyboard.press("Control+k");
    await page.getByRole("option", { name: /Switch the theme/ }).waitFor();
    await tab.audit("palette");
    await keyboard.type("new sess");
    await tab.texts("[role=option] .option-label", ["New session"]);
    await keyboard.press("Enter");
    await tab.sees("What shall we work on?");
    expect(await focused()).toBe("Prompt");
    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    await page.emulateMedia({ colorScheme: "light" });
    const light = await background();
    await enter("/theme");
    await enter("/theme");
    await page.reload();
    await tab.button("Theme: dark").waitFor();
    expect({ light, dark: await background() }).toEqual({ light: "rgb(246, 246, 247)", dark: "rgb(14, 15, 17)" });
  });
}
