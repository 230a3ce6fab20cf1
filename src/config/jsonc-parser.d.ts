/** The package's parser alone. Its main module also builds the formatter's tables, which takes 2% of a short run. */
declare module "jsonc-parser/lib/esm/impl/parser.js" {
  export { visit } from "jsonc-parser";
}
