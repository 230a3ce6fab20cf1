// Pages of sessions and of messages. A cursor holds the whole query, and the item at the edge of its page.
import * as v from "valibot";
import type { Entry } from "../../agent/transcript.ts";
import { projectID } from "../../opencode/messages.ts";
import type { SessionInfo } from "../../session/state.ts";
import type { LocalBackend } from "../../session/backend.ts";
import { tagged } from "../refusal.ts";
import { flag, wholeNumber } from "../schemas.ts";
import { messageType, wirePlace } from "./shapes.ts";

const USUAL_SIZE = 50;
const MOST_MESSAGES = 200;
const BATCH = 200;
const MESSAGE_TYPES = [
  ...["user", "assistant", "synthetic", "compaction", "shell", "idle"],
  ...["agent-switched", "model-switched", "location-switched", "system", "skill"],
];

const text = v.optional(v.string());
const Order = v.picklist(["asc", "desc"]);
const Size = v.pipe(wholeNumber, v.minValue(1));
const paging = { order: v.optional(Order), cursor: text };
const filters = { search: text, parentID: text, directory: text, project: text, subpath: text };

export const SessionPaging = v.object({ ...paging, limit: v.optional(Size), ...filters, archived: v.optional(flag) });
export const MessagePaging = v.object({
  ...paging,
  limit: v.optional(v.pipe(Size, v.maxValue(MOST_MESSAGES))),
  type: v.optional(v.picklist(MESSAGE_TYPES)),
});

const edge = { id: v.string(), order: Order, back: v.boolean() };
const SessionCursor = v.object({ ...edge, updated: v.number(), ...filters, archived: v.optional(v.boolean()) });
const MessageCursor = v.object({ ...edge, type: text });

const badCursor = (why: string) => tagged(400, "InvalidCursorError", `${why} Start again from the first page.`);

function readCursor<S extends v.GenericSchema>(schema: S, cursor: string): v.InferOutput<S> {
  try {
    return v.parse(schema, JSON.parse(Buffer.from(cursor, "base64url").toString()));
  } catch {
    throw badCursor("The cursor is not one that this route gave.");
  }
}

/** `found` is in the order of the search, which for a `previous` cursor is the reverse of the listing's. */
function page<T>(found: T[], back: boolean | undefined, query: object, place: (item: T) => object) {
  const items = back ? found.reverse() : found;
  const cursor = (item: T | undefined, towards: boolean) =>
    item ? Buffer.from(JSON.stringify({ ...query, ...place(item), back: towards })).toString("base64url") : null;
  return { items, cursor: { previous: cursor(items[0], true), next: cursor(items.at(-1), false) } };
}

export async function sessionPage(
  backend: LocalBackend,
  { limit = USUAL_SIZE, cursor, ...given }: v.InferOutput<typeof SessionPaging>,
) {
  const from = cursor ? readCursor(SessionCursor, cursor) : undefined;
  const { order = "desc", search, parentID, directory, archived, project, subpath } = from ?? given;
  const oldestFirst = (order === "asc") !== Boolean(from?.back);
  const query = { search, directory, archived, oldestFirst, parentID: parentID === "null" ? null : parentID };
  const fits = ({ place }: SessionInfo) =>
    (!project || projectID(place) === project) &&
    (subpath === undefined || (wirePlace(place).subpath ?? "") === subpath);
  const found: SessionInfo[] = [];
  let after: { id: string; updated: number } | undefined = from;
  do {
    const batch = await backend.list({ ...query, after, limit: project || subpath !== undefined ? BATCH : limit });
    found.push(...batch.filter(fits).slice(0, limit - found.length));
    after = batch.at(-1);
  } while (after && found.length < limit);
  const kept = { order, search, parentID, directory, archived, project, subpath };
  return page(found, from?.back, kept, ({ id, updated }) => ({ id, updated }));
}

/** By place in the log and never by id, since hosts may choose ids. */
export function messagePage(
  entries: Entry[],
  { limit = USUAL_SIZE, cursor, ...given }: v.InferOutput<typeof MessagePaging>,
) {
  if (cursor && given.order) throw badCursor("A cursor brings its own order, so the two cannot be combined.");
  const from = cursor ? readCursor(MessageCursor, cursor) : undefined;
  const order = from?.order ?? given.order ?? "desc";
  const type = given.type ?? from?.type;
  const stride = (order === "asc") !== Boolean(from?.back) ? 1 : -1;
  const beforeFirst = stride > 0 ? -1 : entries.length;
  const start = from ? entries.findLastIndex(({ id }) => id === from.id) : beforeFirst;
  if (from && start < 0) throw badCursor("The cursor's message is not in this session.");
  const found: Entry[] = [];
  for (let at = start + stride; entries[at] && found.length < limit; at += stride)
    if (!type || messageType(entries[at]!) === type) found.push(entries[at]!);
  return page(found, from?.back, { order, type }, ({ id }) => ({ id }));
}
