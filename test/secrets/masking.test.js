import { expect, test } from "bun:test";
import { generateKeyPairSync } from "node:crypto";
import { secretsInSettings, secretsInValue } from "../../src/base/secret-shapes.ts";
import { StreamMasker } from "../../src/base/secret-stream.ts";
import { keepFindings, mask, maskOutput, unmask } from "../../src/base/secrets.ts";
import { seeded } from "../support/random.js";

const LETTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
const madeUp = (random, length = 24, from = LETTERS) => Array.from({ length }, () => random.pick(from)).join("");
const everywhere = (findings) => [...new Set(findings.filter(({ leads }) => !leads).map(({ value }) => value))];

test("nearly every random value under a telling name is masked wherever it stands", () => {
  const random = seeded(1);
  const alphabets = [LETTERS, `${LETTERS}+/`, `${LETTERS}-_`, "0123456789abcdef", `${LETTERS}!#%&*@^`];
  const values = Array.from({ length: 5000 }, () => madeUp(random, 12 + random.below(30), random.pick(alphabets)));
  const missed = values.filter((value) => !everywhere(secretsInValue("API_TOKEN", value)).includes(value));
  expect(missed.length).toBeLessThan(5);
});

test("words, paths, numbers and descriptions of credentials are left alone", () => {
  const harmless = {
    GOOGLE_APPLICATION_CREDENTIALS: "credentials.json",
    SSH_AUTH_SOCK: "/tmp/ssh-XXkq3Lx9/agent.4121",
    TLS_KEY: "/etc/ssl/private/site7Qx.key",
    PWD: "/tmp/a8Xk2Lq9",
    OLDPWD: "/tmp/a8Xk2Lq9",
    SORT_KEY: "created_at",
    CACHE_KEY: "userProfileCache-v2",
    AUTH_PROVIDER: "development-europe",
    TOKEN_TTL: "86400000",
    MAX_TOKENS: "16000000",
    TOKENIZERS_PARALLELISM: "false",
    SECRET_NAME: "prod7Xq2kLm9",
    AUTH_URL: "https://login.example.com/oauth2/token",
    API_KEY: "your-api-key-here",
    NPM_TOKEN: "${NPM_TOKEN}",
    GIT_AUTHOR_NAME: "Xq7 Zk2Lm9",
    GIT_ASKPASS: "x7Qk2Lm9pass",
    COMMIT: "39e001158d420533fa466cf4a01b8b8320164e1d",
    DATABASE_URL: "postgres://postgres:postgres@localhost/app",
  };
  expect(Object.entries(harmless).flatMap(([name, value]) => secretsInValue(name, value))).toEqual([]);
});

test("a secret is found in each form of settings file", () => {
  const secret = "q7Zk2Lm9Xw4Rt8Bn3Vc6Hy1P";
  const forms = [
    `\ufeffA=1\r\nexport PAY_KEY="${secret}" # live\r\n`,
    `DB_PASS=${secret} # the comment`,
    `ANY=${secret}`,
    `//registry.example.com/:_authToken=${secret}`,
    `[default]\naws_secret_access_key = ${secret}`,
    `host:\n  oauth_token: ${secret}`,
    `{"auths":{"example.com":{"auth":"${secret}"}}}`,
    `machine example.com login me password ${secret}`,
    `<server><password>${secret}</password></server>`,
    `\turl = https://me:${secret}@example.com/app.git`,
    `\turl = https://${secret}@example.com/app.git`,
    `\textraheader = AUTHORIZATION: basic ${secret}`,
    `FEED=https://example.com/a?page=2&token=${secret}&b=1`,
    `SLACK_WEBHOOK=https://example.com/services/T1/${secret}`,
  ];
  const found = Object.fromEntries(forms.map((text) => [text, everywhere(secretsInSettings(text))]));
  expect(found).toEqual(Object.fromEntries(forms.map((text) => [text, [secret]])));
});

test("a password made of words is masked only after its own name", () => {
  keepFindings(secretsInSettings("SHOP_PASSWORD=sunshine\nURL=mysql://shop:moonlight@db/shop"));
  expect(mask("SHOP_PASSWORD=sunshine, sunshine SHOP_PASSWORD=sunshine_2 mysql://shop:moonlight@db moonlight")).toBe(
    "SHOP_PASSWORD=[secret:SHOP_PASSWORD], sunshine SHOP_PASSWORD=sunshine_2 mysql://shop:[secret:URL.password]@db moonlight",
  );
});

test("each value and each encoding of it has its own mask, which gives it back", () => {
  const [first, second] = ['Zk2"Lm9/Xw4é8Bn3Vc6', "Hy1Pq7Zk2Lm9Xw4R"];
  keepFindings([first, second].map((value) => ({ name: "TWICE", value })));
  const forms = [first, second, JSON.stringify(first), encodeURIComponent(first), btoa(`me:${second}`)];
  const masked = forms.map(mask);
  expect(masked).toEqual([
    "[secret:TWICE]",
    expect.stringMatching(/^\[secret:TWICE~\w+\]$/),
    '"[secret:TWICE.json]"',
    "[secret:TWICE.url]",
    expect.stringContaining("[secret:TWICE.base64"),
  ]);
  expect(masked.map(unmask)).toEqual(forms);
});

test("code that only speaks of secrets and keys stays as it is", () => {
  const code = `const API_KEY=process.env.API_KEY2;\nSECRET=os.environ["SECRET"]\nTOKEN=$(cat token.txt)\nif (pem.startsWith("-----BEGIN PRIVATE KEY-----")) return createPrivateKey\n(pem);\n`;
  expect(maskOutput(code)).toBe(code);
});

test("a stream, cut anywhere, is masked as the whole text is, secrets that it gives away included", () => {
  for (let seed = 1; seed <= 150; seed++) {
    const random = seeded(seed);
    const [known, spaced, printed, login] = [1, 2, 3, 4].map(() => `q7${madeUp(random)}`);
    keepFindings([known, `${spaced} and ${spaced}`].map((value) => ({ name: "KNOWN", value })));
    const pem = generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" });
    const pemForms = [pem, pem.replace(/^/gm, "deploy/a.txt:12:"), pem.replace(/^/gm, "+"), JSON.stringify(pem)];
    const pieces = [
      known,
      `${spaced} and ${spaced}`,
      ` NEW_TOKEN=${printed}\n`,
      ` git://me:${login}@host `,
      "q7",
      "a",
      " ",
      "\n",
    ];
    const text = [...random.some(12, () => random.pick(pieces)), random.pick(pemForms), known].join("");
    const streamed = throughStream(random, text);
    expect({ seed, streamed }).toEqual({ seed, streamed: maskOutput(text) });
    expect(streamed).not.toMatch(new RegExp([known, spaced, printed, login].join("|")));
    expect(streamed).not.toContain(pem.split("\n")[1].slice(-20));
    expect(unmask(streamed)).toBe(text);
  }
});

test("a prompt comes through at once, or when the program falls quiet", () => {
  keepFindings([{ name: "PROMPTED", value: "e9Zk2Lm9Xw4Rt8Bn" }]);
  const masker = new StreamMasker();
  expect(masker.write("Password: ")).toBe("Password: ");
  expect(masker.write("continue") + masker.pause()).toBe("continue");
  expect(masker.write("9Zk2Lm9") + masker.pause() + masker.write("Xw4Rt8Bn\n")).toBe("[secret:PROMPTED]\n");
});

/** Cuts the text at random places. */
function throughStream(random, text) {
  const masker = new StreamMasker();
  let streamed = "";
  for (let at = 0; at < text.length;)
    streamed += masker.write(text.slice(at, (at += 1 + random.below(random.pick([2, 60])))));
  return streamed + masker.end();
}

test("text that has been masked stays as it is when it is masked again", () => {
  for (let seed = 1; seed <= 200; seed++) {
    const random = seeded(1000 + seed);
    const [token, password, printed] = [1, 2, 3].map(() => `q7${madeUp(random)}`);
    const name = `${madeUp(random, 10, "BCDFGHJK")}_DSN`;
    // The second value is also a part of the first one's mask.
    keepFindings(secretsInSettings(`${name}=https://${token}@host/1\nA_SECRET=${name}\nB_PASSWORD=${password}`));
    const value = () => random.pick([token, password, printed, name, "[secret:OF_OLD~a1z]", "me"]);
    const forms = [
      () => `https://${value()}@host/1`,
      () => `https://${value()}:${value()}@host/1`,
      () => `https://host/?token=${value()}&a=1`,
      () => `NEW_TOKEN=${value()}`,
      () => `"password": "${value()}"`,
      () => value() + value(),
    ];
    const text = `${random.some(8, () => random.pick(forms)()).join(random.pick([" ", "\n"]))}\n`;
    const once = maskOutput(text);
    const again = [maskOutput(once), mask(once), maskOutput(text)];
    expect({ seed, again }).toEqual({ seed, again: [once, once, once] });
    expect(once).not.toMatch(new RegExp(`${token}|${password}|\\[secret:\\[`));
    expect(unmask(once)).toBe(text);
    expect(secretsInSettings(`A=[secret:${name}]\nURL=https://[secret:${name}.token]@host`)).toEqual([]);
  }
});

test("UTF-16 that is printed as bytes is masked, wherever the stream is cut", () => {
  for (let seed = 1; seed <= 60; seed++) {
    const random = seeded(2000 + seed);
    const [known, printed] = [1, 2].map(() => `q7${madeUp(random)}`);
    keepFindings([{ name: "WIDE", value: known }]);
    const wide = Buffer.from(`first ${known} and\r\nNEW_TOKEN=${printed}\r\n`, "utf16le");
    const text = `${known} ${(seed % 2 ? wide : wide.swap16()).toString()}`;
    const streamed = throughStream(random, text);
    expect({ seed, streamed }).toEqual({ seed, streamed: maskOutput(text) });
    expect(streamed.replaceAll("\0", "").replace(/\[secret:.*?\]/g, "*")).toBe("* first * and\r\nNEW_TOKEN=*\r\n");
  }
});

test("a NUL that only separates items still ends a value", () => {
  keepFindings(secretsInSettings("LIST_PASSWORD=daylight"));
  expect(maskOutput("LIST_PASSWORD=daylight\0NEXT=1\0")).toBe("LIST_PASSWORD=[secret:LIST_PASSWORD]\0NEXT=1\0");
});
