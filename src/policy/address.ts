export type AddressClass = "loopback" | "private" | "link-local" | "public";

type Range = [first: string, bits: number, kind: AddressClass];

const V4: Range[] = [
  ["0.0.0.0", 8, "loopback"],
  ["127.0.0.0", 8, "loopback"],
  ["169.254.0.0", 16, "link-local"],
  ["10.0.0.0", 8, "private"],
  ["100.64.0.0", 10, "private"],
  ["172.16.0.0", 12, "private"],
  ["192.0.0.0", 24, "private"],
  ["192.168.0.0", 16, "private"],
  ["198.18.0.0", 15, "private"],
  ["224.0.0.0", 3, "private"],
];

const V6: Range[] = [
  ["::", 127, "loopback"],
  ["fe80::", 10, "link-local"],
  ["fc00::", 7, "private"],
  ["fec0::", 10, "private"],
  ["ff00::", 8, "private"],
  ["64:ff9b:1::", 48, "private"],
];

/** IPv6 prefixes after which an IPv4 address follows: mapped, translated, compatible, NAT64 and 6to4. */
const CARRIERS: [first: string, bits: number][] = [
  ["::ffff:0:0", 96],
  ["::ffff:0:0:0", 96],
  ["::", 96],
  ["64:ff9b::", 96],
  ["2002::", 16],
];

const bits4 = (address: string) =>
  address
    .split(".")
    .map((part) => Number(part).toString(2).padStart(8, "0"))
    .join("");

function bits6(address: string): string {
  const [head = [], tail = []] = address.split("::").map((half) => half.split(":").filter(Boolean));
  const groups = [...head, ...Array<string>(8 - head.length - tail.length).fill("0"), ...tail];
  return groups.map((group) => parseInt(group, 16).toString(2).padStart(16, "0")).join("");
}

const find = (ranges: Range[], toBits: (address: string) => string, bits: string) =>
  ranges.find(([first, length]) => bits.startsWith(toBits(first).slice(0, length)))?.[2];

/** Classes a host in any spelling that a URL accepts. A name that has to be looked up first gives `undefined`. */
export function classify(host: string): AddressClass | undefined {
  const bare = host.replace(/^\[|\]$/g, "");
  const canonical = URL.parse(bare.includes(":") ? `http://[${bare.replace(/%.*/, "")}]` : `http://${bare}`)?.hostname;
  if (!canonical) return undefined;
  if (/(^|\.)localhost\.?$/.test(canonical)) return "loopback";
  if (/^[\d.]+$/.test(canonical)) return find(V4, bits4, bits4(canonical)) ?? "public";
  if (!canonical.startsWith("[")) return undefined;

  const bits = bits6(canonical.slice(1, -1));
  const carrier = CARRIERS.find(([first, length]) => bits.startsWith(bits6(first).slice(0, length)));
  return find(V6, bits6, bits) ?? (carrier && find(V4, bits4, bits.slice(carrier[1]))) ?? "public";
}

/** The first class among a name's addresses that is not public: a connection may go to any of them. */
export const classifyAll = (addresses: string[]): AddressClass =>
  addresses.map(classify).find((kind) => kind && kind !== "public") ?? "public";
