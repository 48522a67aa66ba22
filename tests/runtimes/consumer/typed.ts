// Compiled, never run. Each expected error shows that the types arrived and are not `any`.
import { type Lease, LeaseError, Leases, s3 } from "bucket-lease";

const leases = new Leases({ store: s3({ bucket: "jobs", region: "eu-west-1" }) });

export async function count(signal: AbortSignal): Promise<number | undefined> {
  try {
    await using lease: Lease<number> = await leases.acquire<number>("counter", { ttl: "30s", signal });
    await lease.setValue((lease.value ?? 0) + 1);
    // @ts-expect-error the value is a number
    await lease.setValue("one");
    // @ts-expect-error a Date is not JSON
    await leases.once("key", {}, () => new Date());
    for await (const status of leases.list()) status.token.toFixed();
    return (await leases.once("key", {}, ({ attempt }) => ({ attempt }))).result.attempt;
  } catch (error) {
    // @ts-expect-error there is no such code
    if (error instanceof LeaseError && error.code === "BSY") return undefined;
    throw error;
  }
}
