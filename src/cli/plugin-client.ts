// A file of its own so that it can be required on first use, which the SDK's package does not allow.
import { createOpencodeClient } from "@opencode-ai/sdk/client";

export const clientOf = (directory: string, fetch: (request: Request) => Promise<Response>): object =>
  createOpencodeClient({ baseUrl: "http://skiff.invalid", directory, fetch });
