// Opens the page in a Chromium that all of a file's tests share.
import { expect } from "bun:test";
import { readFileSync } from "node:fs";
import { chromium } from "playwright-core";
import { call } from "../support/model.js";

const AXE = readFileSync(require.resolve("axe-core/axe.min.js"), "utf8");

const PATIENCE_MS = 20_000;

export const DESKTOP = { viewport: { width: 1440, height: 900 } };
/** It is dark and on plain HTTP, so that the two devices between them cover both themes and both kinds of context. */
export const PHONE = { viewport: { width: 390, height: 844 }, hasTouch: true, isMobile: true, colorScheme: "dark" };

/** A name for loopback that the browser does not take for a secure context, like an address on a home network. */
const PLAIN_HOST = "skiff.test";

let launched;
function browser() {
  const executablePath = Bun.which("chromium");
  if (!executablePath) throw new Error("The page's tests need `chromium` on the PATH.");
  const args = [
    `--host-resolver-rules=MAP ${PLAIN_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1`,
    "--no-proxy-server",
    "--disable-gpu",
    "--disable-back-forward-cache",
    "--disable-site-isolation-trials",
    "--renderer-process-limit=1",
  ];
  return (launched ??= chromium.launch({ executablePath, args }));
}

/** A window costs more to open than most tests do to run, so each device has one. Each test's own port is a new origin. */
const pages = new Map();
async function newPage(device) {
  const page = await (await browser()).newPage({ reducedMotion: "reduce", ...device });
  const faults = [];
  page.setDefaultTimeout(PATIENCE_MS);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => /Content Security Policy/.test(message.text()) && faults.push(message.text()));
  return { page, faults };
}

export const closeBrowser = async () => (await launched)?.close();

/**
 * Write `await using tab = await openTab(link)`. When it closes, the test fails if a script threw, or if the content
 * security policy had to refuse anything.
 */
export async function openTab(link, options = DESKTOP) {
  const { page, faults } = await pages.getOrInsertComputed(options, newPage);
  await page.goto(options.isMobile ? link.replace("127.0.0.1", PLAIN_HOST) : link);

  const tab = {
    page,
    box: page.getByRole("textbox", { name: "Prompt" }),
    dialog: page.locator("dialog").last(),
    button: (name, within = page) => within.getByRole("button", { name, exact: typeof name === "string" }),
    click: (name, within) => tab.button(name, within).click(),
    link: (name) => page.getByRole("link", { name, exact: typeof name === "string" }),
    sees: (text, within = page.locator("body")) => within.getByText(text).filter({ visible: true }).first().waitFor(),
    /** Waits until the matches have these texts. */
    async texts(selector, wanted) {
      const read = async () =>
        (await page.locator(selector).allInnerTexts()).map((text) => text.replace(/\s+/g, " ").trim());
      for (const deadline = Date.now() + PATIENCE_MS; ; await Bun.sleep(50)) {
        try {
          return expect(await read()).toEqual(wanted);
        } catch (error) {
          if (Date.now() > deadline) throw error;
        }
      }
    },
    /** On a phone the list is a drawer. */
    async sessions() {
      await tab.box.waitFor();
      if (await page.getByRole("navigation", { name: "Sessions" }).isHidden()) await tab.click(/^Show the sessions/);
      return page.getByRole("navigation", { name: "Sessions" });
    },
    async act(action) {
      await tab.click("Session actions");
      await tab.click(action, page.locator(".menu"));
    },
    async send(text) {
      await tab.box.fill(text);
      await tab.click(/^(Send|Steer)$/);
    },
    /** Holds the screen to axe-core's rules and to the window's width. With SCREENSHOTS, it is saved there in both themes. */
    async audit(name) {
      if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(AXE);
      const themes = process.env.SCREENSHOTS ? ["light", "dark"] : [options.colorScheme ?? "light"];
      for (const colorScheme of themes) {
        await page.emulateMedia({ colorScheme });
        if (process.env.SCREENSHOTS)
          await page.screenshot({
            path: `${process.env.SCREENSHOTS}/${options.isMobile ? "phone" : "desktop"}-${name}-${colorScheme}.png`,
          });
        const findings = await page.evaluate(async () => {
          const { violations } = await window.axe.run({ iframes: false, preload: false, resultTypes: ["violations"] });
          const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
          const tooWide = [...document.querySelectorAll(".card, .transcript, .bar, .composer-foot, dialog")].filter(
            (box) => box.scrollWidth > box.clientWidth + 1,
          );
          return [
            ...serious.flatMap(({ id, nodes }) =>
              nodes.map(({ html, failureSummary }) => `${id}: ${html.slice(0, 150)} ${failureSummary.slice(0, 250)}`),
            ),
            ...tooWide.map((box) => `too wide: ${box.className || box.localName}`),
          ];
        });
        expect({ name, colorScheme, findings }).toEqual({ name, colorScheme, findings: [] });
      }
    },
    /** For a screen that is much like another. To save time, only a run with SCREENSHOTS audits it on both devices. */
    auditOn: (device, name) => (process.env.SCREENSHOTS || device === options ? tab.audit(name) : undefined),
    async [Symbol.asyncDispose]() {
      // The system may give a later test the same port.
      await page.evaluate(() => localStorage.clear());
      await page.goto("about:blank");
      expect(faults.splice(0)).toEqual([]);
    },
  };
  return tab;
}

export const CART = {
  "src/cart.js": `import { round } from "./money.js";

/** The price of a cart, with tax. */
export function total(items, rate) {
  const net = items.reduce((sum, item) => sum + item.price, 0);
  return round(net * (1 + rate));
}
`,
  "src/money.js": "export const round = (amount) => Math.round(amount * 100) / 100;\n",
};

export const FIX_CART = call("edit", {
  filePath: "src/cart.js",
  oldString: "item.price, 0",
  newString: "item.price * item.quantity, 0",
});

/** The text of the last thing that the user said in a request. */
export function lastSaid({ messages }) {
  const { content } = messages.findLast(({ role }) => role === "user");
  return typeof content === "string" ? content : content.flatMap(({ text }) => text ?? []).join("\n");
}
