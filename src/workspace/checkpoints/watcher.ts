// Tells which names in which folders were touched. It calls inotify directly because, unlike `fs.watch`, the queue can
// then be read at a chosen moment: once a command has exited, everything that it did is already there.
import { dlopen } from "bun:ffi";
import { accessSync, close, constants, readSync, statfsSync } from "node:fs";
import { attempt } from "../../base/attempt.ts";
import { codeOf } from "../../base/errors.ts";

const NONBLOCK_AND_CLOEXEC = 0o4000 | 0o2000000;
/** Modify, attrib, close-write, moved-from, moved-to, create and delete; on a folder only, and never through a link. */
const EVENTS = 0x2 | 0x4 | 0x8 | 0x40 | 0x80 | 0x100 | 0x200 | 0x1000000 | 0x2000000;
const OVERFLOW = 0x4000;
/** Offsets in `struct inotify_event`, which starts with the watch and ends with the name. */
const MASK = 4;
const NAME_LENGTH = 12;
const EVENT_HEADER = 16;
/** ext, XFS, Btrfs, tmpfs, overlay, ZFS, F2FS, bcachefs. Network and VM shares are changed behind the kernel's back. */
const LOCAL = [0xef53, 0x58465342, 0x9123683e, 0x01021994, 0x794c7630, 0x2fc12fc1, 0xf2f52010, 0xca451a4e];

/** Where the C library cannot be loaded, as on macOS, the project is walked again after each command. */
const inotify = attempt(() =>
  dlopen("libc.so.6", {
    inotify_init1: { args: ["i32"], returns: "i32" },
    inotify_add_watch: { args: ["i32", "ptr", "u32"], returns: "i32" },
  }),
)?.symbols;

/** Whether a folder is known to be on a disk of this machine, whose changes the kernel sees and stamps with its clock. */
export const isLocal = (folder: string): boolean =>
  process.platform === "linux" && LOCAL.includes(statfsSync(folder).type >>> 0);

function isReadable(folder: string): boolean {
  try {
    accessSync(folder, constants.R_OK);
    return true;
  } catch {
    return false;
  }
}

const queue = Buffer.alloc(16384);

export class Watcher<Folder> {
  /** Negative when there is no watching, or no complete watching. */
  #fd: number;
  readonly #folders = new Map<number, Folder>();

  constructor(wanted: boolean) {
    this.#fd = wanted && inotify ? inotify.inotify_init1(NONBLOCK_AND_CLOEXEC) : -1;
  }

  /** A watch follows a folder that is renamed, so adding it again gives it its new name. True if it was watched already. */
  add(path: string, folder: Folder): boolean {
    if (!inotify || this.#fd < 0) return false;
    const watch = inotify.inotify_add_watch(this.#fd, Buffer.from(`${path}\0`), EVENTS);
    const known = this.#folders.get(watch) === folder;
    if (watch >= 0) this.#folders.set(watch, folder);
    // A folder that is gone or unreadable needs no watch. Any other failure means that the limit has been reached.
    else if (isReadable(path)) this.close();
    return known;
  }

  /** The names touched since the last call, or undefined if anything may have been. */
  drain(): Map<Folder, Set<string>> | undefined {
    if (this.#fd < 0) return undefined;
    const touched = new Map<Folder, Set<string>>();
    let complete = true;
    for (let size = this.#read(); size > 0; size = this.#read()) {
      for (let at = 0; at < size; at += EVENT_HEADER + queue.readUInt32LE(at + NAME_LENGTH)) {
        if (queue.readUInt32LE(at + MASK) & OVERFLOW) complete = false;
        const folder = this.#folders.get(queue.readInt32LE(at));
        if (!folder || queue.readUInt32LE(at + NAME_LENGTH) === 0) continue;
        const name = queue.toString("utf8", at + EVENT_HEADER, queue.indexOf(0, at + EVENT_HEADER));
        touched.set(folder, (touched.get(folder) ?? new Set<string>()).add(name));
      }
    }
    return complete ? touched : undefined;
  }

  close(): void {
    // The kernel takes milliseconds to drop watches, so that happens off this thread.
    if (this.#fd >= 0) close(this.#fd, () => {});
    this.#fd = -1;
  }

  #read(): number {
    try {
      return readSync(this.#fd, queue);
    } catch (error) {
      if (codeOf(error) === "EAGAIN") return 0;
      throw error;
    }
  }
}
