import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";

const ROOT = resolve(import.meta.dirname, "..");

/** A page's link targets, and the anchors that GitHub makes of its headings. */
function outline(file) {
  const [links, anchors] = [[], []];
  Bun.markdown.render(readFileSync(file, "utf8"), {
    link: (text, { href }) => (links.push(href), text),
    image: (text, { src }) => (links.push(src), text),
    heading(text) {
      const words = text.toLowerCase().replace(/[^\p{L}\p{N}_ -]/gu, "");
      anchors.push(words.replaceAll(" ", "-"));
      return text;
    },
  });
  return { links, anchors };
}

function resolves(page, link) {
  const [path, anchor] = link.split("#");
  const target = join(ROOT, path ? join(dirname(page), decodeURI(path)) : page);
  return existsSync(target) && (!anchor || outline(target).anchors.includes(anchor));
}

const manual = [...new Bun.Glob("docs/*.md").scanSync(ROOT)];

test("every relative link and anchor in the README and the manual resolves", () => {
  const broken = ["README.md", "AGENTS.md", ...manual].flatMap((page) =>
    outline(join(ROOT, page))
      .links.filter((link) => !URL.canParse(link) && !resolves(page, link))
      .map((link) => `${page}: ${link}`),
  );
  expect(broken).toEqual([]);
});

test("the README links to every page of the manual", () => {
  expect(outline(join(ROOT, "README.md")).links).toEqual(expect.arrayContaining(manual));
});
