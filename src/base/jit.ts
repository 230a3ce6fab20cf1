// How soon the engine compiles a hot function. The compilers' own code and data take up to 10 MB, which a headless
// run of ordinary steps never repays, however long it is. scripts/compile.mjs sets the usual threshold.

/** Multiples of the engine's own threshold. */
const THRESHOLD = { usual: 30, late: 30_000 };
/** So many bytes are thousands of lines or events, each of which runs the same code. */
const LARGE_INPUT_BYTES = 256 * 1024;

let isLate = false;

export function compileLate(): void {
  Bun.unsafe.setJITPolicy(THRESHOLD.late);
  isLate = true;
}

/** To be called before work that runs the same code many thousands of times. */
export function compileAsUsual(): void {
  if (isLate) Bun.unsafe.setJITPolicy(THRESHOLD.usual);
  isLate = false;
}

export function compileAsUsualIfLarge(bytes: number): void {
  if (bytes > LARGE_INPUT_BYTES) compileAsUsual();
}
