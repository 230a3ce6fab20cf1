export const LOGIN_FLAGS = {
  username: { short: "u", value: "NAME", help: "The server's user (default OPENCODE_SERVER_USERNAME, or opencode)" },
  password: { short: "p", value: "TEXT", help: "The server's password (default OPENCODE_SERVER_PASSWORD)" },
} as const;

export const ATTACH_FLAGS = {
  attach: { value: "URL", help: "Run on that skiff server, in its directory; --dir is then a path there" },
  server: { value: "URL", help: "The same, but in the directory that has this one's path" },
  ...LOGIN_FLAGS,
} as const;
