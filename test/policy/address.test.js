// Nothing here connects anywhere or looks a name up.
import { expect, spyOn, test } from "bun:test";
import { classify, classifyAll } from "../../src/policy/address.ts";
import { createGuard } from "../../src/policy/guard.ts";
import { modeRules } from "../../src/policy/builtin.ts";
import { asksOf, outcome, policyOf } from "./support.js";

test.each([
  ["loopback", "127.0.0.1 127.9 2130706433 0x7f.1 0177.0.0.1 127.0.0.1. 0 ①②⑦.0.0.1 localhost LOCALHOST. a.localhost"],
  ["loopback", "::1 [::1] :: 0:0:0:0:0:0:0:1 ::ffff:127.0.0.1 ::ffff:7f00:1 ::127.0.0.1 64:ff9b::7f00:1 2002:7f00:1::"],
  ["private", "10.1.2.3 172.16.0.1 172.31.255.255 192.168.0.1 100.64.0.1 255.255.255.255 fd00::1 ::ffff:10.0.0.1"],
  ["link-local", "169.254.0.7 0xa9fe0007 fe80::1 fe80::1%eth0 febf::1 ::ffff:169.254.0.7"],
  ["public", "203.0.113.9 172.15.255.255 172.32.0.1 100.128.0.1 2001:db8::1 ::ffff:203.0.113.9 64:ff9b::cb00:7109"],
  [undefined, "example.com 127.0.0.1.example.com notlocalhost"],
])("%s: %s", (kind, hosts) => {
  expect(hosts.split(" ").filter((host) => classify(host) !== kind)).toEqual([]);
});

test("a name is as private as any of its addresses", () => {
  expect(classifyAll(["203.0.113.9", "2001:db8::1"])).toBe("public");
  expect(classifyAll(["203.0.113.9", "::ffff:10.0.0.1"])).toBe("private");
});

test("a local address is asked about unless a rule names it", async () => {
  const fetching = (options, ...urls) =>
    outcome(policyOf(options), async (guard) => {
      for (const [at, url] of urls.entries()) await guard.permitUrl(new URL(url), {}, at > 0);
    });
  const [local, open] = ["http://127.0.0.1:3000/a", "http://203.0.113.9/"];
  const allowing = (pattern) => ({ permission: { webfetch: { [pattern]: "allow" } } });
  expect(await fetching({}, open)).toBe("free");
  expect(await fetching({}, open, local, `${local}b`)).toBe("webfetch");
  for (const options of [
    { sessionRules: modeRules("full") },
    ...["*", "http://*", "http*", "*://*:3000/*"].map(allowing),
  ])
    expect(await fetching(options, local)).toBe("webfetch");
  expect(await fetching({ untrusted: { webfetch: { "http://127.*": "allow" } } }, local)).toBe("webfetch");
  for (const pattern of ["http://127.0.0.1:3000/*", "http://127.0.0.1*", "*127.0.0.1*"])
    expect(await fetching(allowing(pattern), local)).toBe("free");
  const denying = { permission: { webfetch: { "http://203.0.113.9/*": "deny" } } };
  expect(await fetching(denying, local, "http://me@0xcb007109:80/x")).toBe("denied");
});

test("a name is judged by all that it resolves to, and is not looked up before an ask is answered", async () => {
  using lookup = spyOn(Bun.dns, "lookup");
  const url = new URL("http://docs.test/a");
  const judged = async (found, permission) => {
    lookup.mockImplementation(async () => found.map((address) => ({ address })));
    let pinned;
    const asks = await asksOf(policyOf({ permission }), async (guard) => (pinned = await guard.permitUrl(url, {})));
    expect(pinned).toEqual(found);
    return asks.map(({ metadata }) => metadata.address);
  };
  expect(await judged(["203.0.113.9"])).toEqual([]);
  expect(await judged(["203.0.113.9", "::1"])).toEqual(["loopback"]);
  expect(await judged(["10.0.0.1"], { webfetch: "ask" })).toEqual([undefined, "private"]);
  expect(await judged(["10.0.0.1"], { webfetch: { "http://docs.test/*": "allow" } })).toEqual([]);

  lookup.mockClear();
  const policy = policyOf({ permission: { webfetch: "ask" } });
  const refusing = createGuard(
    () => policy,
    () => Promise.reject(new Error("no")),
  );
  await expect(refusing.permitUrl(url, {})).rejects.toThrow("no");
  expect(lookup).not.toHaveBeenCalled();
});
