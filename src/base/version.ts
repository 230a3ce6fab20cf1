import { version } from "../../package.json";

export const VERSION: string = version;

export const USER_AGENT = `skiff/${VERSION}`;

/** The OpenCode version that a shim claims to a host. It is never shown to a provider. */
export const claimedVersion: string | undefined = process.env.SKIFF_AS || undefined;
