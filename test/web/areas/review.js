import { expect, test } from "bun:test";
import { call, together } from "../../support/model.js";
import { until, world } from "../../support/world.js";
import { startWeb } from "../server.js";
import { CART, DESKTOP, FIX_CART, lastSaid, openTab, PHONE } from "../support.js";

const ADD_TEST = call("write", {
  filePath: "test/cart.test.js",
  content: 'test("counts each item", () => {\n  expect(total([{ price: 8, quantity: 3 }], 0.2)).toBe(28.8);\n});\n',
});

export default function (device) {
  test("a review shows a turn's or the session's changes, sends comments as one prompt, and undoes and redoes", async () => {
    using w = world({ files: CART, git: true, script: [FIX_CART, "Fixed.", ADD_TEST, "Tested.", "Both are noted."] });
    await using tab = await openTab((await startWeb(w)).link, device);
    const { page } = tab;
    await tab.send("Fix the cart's total");
    await tab.sees("Fixed.");
    await tab.send("Add a test");
    await tab.sees("Tested.");
    await tab.link("Review 1 changed file").first().click();
    await tab.texts(".file-head", ["src/cart.js +1 −1"]);
    await page.getByLabel("Changes to show").selectOption("");
    await tab.texts(".file-head", ["src/cart.js +1 −1", "test/cart.test.js added +3"]);
    await tab.texts(".panel .added:has(.changed) .token-kwd >> nth=0", ["const"]);

    for (const [line, text] of [
      ["line 5", "Default the quantity to 1"],
      ["removed line 5", "Keep a test for this"],
    ]) {
      await tab.click(`Comment on ${line}`);
      await page.getByLabel("Your comment on line 5").fill(text);
      if (line === "removed line 5") await tab.audit("review");
      await tab.click("Add the comment");
    }
    await page.reload();
    await tab.click("Side by side");
    await tab.texts(".pair:has(.changed) .line code", [
      expect.stringContaining("item.price, 0"),
      expect.stringContaining("item.quantity, 0"),
    ]);
    await tab.auditOn(DESKTOP, "review-split");
    await tab.click("Send to the agent");
    await tab.sees("Both are noted.");
    expect(lastSaid(w.turns().at(-1))).toMatch(
      /src\/cart.js:5\n> const net.*quantity, 0\);\nDefault the quantity to 1\n\nsrc\/cart.js:5 \(removed line\)\n> .*\nKeep a test for this/,
    );

    await tab.button("Undo back to before this prompt").first().click();
    await tab.dialog.getByLabel("Remove test/cart.test.js").uncheck();
    await tab.auditOn(PHONE, "undo");
    await tab.click("Undo", tab.dialog);
    await tab.sees("3 turns undone");
    await until(async () => (await tab.box.inputValue()) === "Fix the cart's total");
    expect({ cart: w.read("src/cart.js"), kept: w.has("test/cart.test.js") }).toEqual({
      cart: CART["src/cart.js"],
      kept: true,
    });
    await page.keyboard.press("Escape");
    await tab.click("Redo");
    await tab.sees("Both are noted.");
    expect(w.read("src/cart.js")).toContain("quantity");
  });

  test("tries run in worktrees under a check, are compared side by side, and one lands", async () => {
    const replies = [FIX_CART, together(FIX_CART, ADD_TEST)];
    const script = ({ tools, messages }) =>
      tools?.length && messages.at(-1).role === "user" ? replies.shift() : tools ? undefined : "Fix the cart's total";
    using w = world({ files: CART, git: true, script });
    await using tab = await openTab((await startWeb(w)).link, device);
    const { page } = tab;
    await page.getByLabel("Tries").selectOption("2");
    await page.getByLabel("Check", { exact: true }).fill("grep -q quantity src/cart.js");
    await tab.send("Fix the cart's total");
    await tab.sees("The check passed");
    await tab.auditOn(PHONE, "verdict");
    await tab.link("Review").click();
    await page.getByLabel("Changes to show").selectOption("tries");
    await tab.texts(".try-head .badge", ["passed", "passed"]);
    await tab.texts(".best .file-head", ["src/cart.js +1 −1"]);
    await tab.audit("tries");
    expect(w.sh("git status --short")).toBe("");
    await tab.click("Land", page.locator(".best"));
    await tab.dialog.getByLabel("Commit it").check();
    await tab.auditOn(DESKTOP, "land");
    await tab.click("Land", tab.dialog);
    await tab.sees("Landed 1 file in work.");
    expect(w.sh("git show --format= --name-only; git status --short")).toBe("src/cart.js\n");
  });

  if (device.isMobile) return;

  test("Land lists files that no turn changed, and Delete discards work only by choice", async () => {
    using w = world({ files: CART, git: true, script: [FIX_CART] });
    await using tab = await openTab((await startWeb(w)).link, device);
    await tab.click("Worktree");
    await tab.send("Fix it");
    await tab.link("Review 1 changed file").click();
    const worktree = w.sh("echo ~/.local/share/skiff/worktrees/*/*/").trim();
    w.put(`${worktree}by-hand.txt`, "x\n");
    await tab.click("Land");
    expect(await tab.dialog.locator(".output").textContent()).toBe("added    by-hand.txt\nmodified src/cart.js");
    await tab.click("Cancel");
    await tab.act("Delete");
    await tab.sees("holds work that has not landed: by-hand.txt, src/cart.js.");
    await tab.click("Delete", tab.dialog);
    expect(w.has(worktree)).toBe(true);
    await tab.dialog.getByLabel("Discard that work").check();
    await tab.click("Delete", tab.dialog);
    await tab.sees("What shall we work on?");
    await until(() => !w.has(worktree));
  });

  test("a landing that conflicts changes nothing, and one that went through is taken back", async () => {
    using w = world({ files: CART, git: true, script: [FIX_CART] });
    await using tab = await openTab((await startWeb(w)).link, device);
    const land = async () => (await tab.click("Land"), tab.click("Land", tab.dialog));
    await tab.click("Worktree");
    await tab.send("Fix it");
    await tab.link("Review 1 changed file").click();
    const mine = CART["src/cart.js"].replace("item.price", "item.cost");
    w.put("src/cart.js", mine);
    await land();
    await tab.texts("dialog .output", ["src/cart.js"]);
    await tab.audit("conflict");
    await tab.click("Cancel");
    expect(w.read("src/cart.js")).toBe(mine);
    w.put("src/cart.js", CART["src/cart.js"]);
    await land();
    await tab.texts(".heading .badge", ["landed"]);
    expect(w.read("src/cart.js")).toContain("quantity");
    await tab.click("Dismiss");
    await tab.click("Undo the last turn", tab.page.locator(".panel"));
    await tab.click("Undo", tab.dialog);
    await tab.sees("The landing is undone");
    expect(w.read("src/cart.js")).toBe(CART["src/cart.js"]);
  });
}
