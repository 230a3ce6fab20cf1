import { claimedVersion, VERSION } from "../base/version.ts";

export const claimsV1 = claimedVersion?.startsWith("1.") ?? false;

export const servedVersion = claimedVersion ?? VERSION;
