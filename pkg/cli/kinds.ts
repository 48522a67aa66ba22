// The kinds of record that one name can have.
import type { Kind, LeaseStatus, Leases } from "bucket-lease";
import { Option } from "commander";

export const KINDS = ["lease", "once", "every"] as const;

export const kindOption = (byDefault: Kind) =>
  new Option("--kind <KIND>", "The kind of record.").choices(KINDS).default(byDefault);

export const anyKindOption = (description: string) =>
  new Option("--kind <KIND>", description).choices([...KINDS, "lock"]);

export const kindOrLockOption = () => anyKindOption("The kind of record. A lock is a lease.").default("lease");

export type KindRecord = { kind: Kind; record: LeaseStatus };

/** The records of these kinds that the name has. One that cannot be read is left out. */
export async function findRecords(leases: Leases, name: string, kinds: readonly Kind[]): Promise<KindRecord[]> {
  const read = async (kind: Kind) => {
    const record = await leases.inspect(name, { kind }).catch(() => null);
    return record ? [{ kind, record }] : [];
  };
  return (await Promise.all(kinds.map(read))).flat();
}

export const otherKinds = (kind: Kind) => KINDS.filter((each) => each !== (kind === "lock" ? "lease" : kind));

/** Suggests the kind that has a record of this name, if one does. `found` is those records, if they were read already. */
export async function otherKindHint(leases: Leases, name: string, kind: Kind, found?: KindRecord[]): Promise<string> {
  const [other] = found ?? (await findRecords(leases, name, otherKinds(kind)));
  return other ? ` Did you mean --kind ${other.kind}?` : "";
}

/** A period is one word, such as "90m". */
export const isCron = ({ text }: { text: string }) => /[ @]/.test(text);
