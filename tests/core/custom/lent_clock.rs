//! A store that lends the machine's clock until a write sets it, as an R2 binding does.

use super::client;
use super::table::{Table, everything};
use crate::world::*;
use bucket_lease::custom::{Capabilities, CustomStore, StoreError};
use bucket_lease::custom::{DeleteRequest, GetReply, GetRequest, ListReply, ListRequest, PutRequest};
use bucket_lease::{Error, Leases, OnceOptions};
use std::future::ready;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

struct Laptop {
    table: Table,
    fast_ms: u64,
    has_written: AtomicBool,
}

impl CustomStore for Laptop {
    async fn get(&self, request: GetRequest<'_>) -> Result<GetReply, StoreError> {
        let reply = self.table.get(request).await?;
        let by_own_clock = reply.clone().now_ms(START_MS + elapsed_ms() + self.fast_ms).unproven(true);
        Ok(if self.has_written.load(SeqCst) { reply } else { by_own_clock })
    }

    async fn put(&self, request: PutRequest<'_>) -> Result<String, StoreError> {
        self.table.put(request).await.inspect(|_| self.has_written.store(true, SeqCst))
    }

    async fn delete(&self, request: DeleteRequest<'_>) -> Result<(), StoreError> {
        self.table.delete(request).await
    }

    async fn list(&self, request: ListRequest<'_>) -> Result<ListReply, StoreError> {
        self.table.list(request).await
    }

    fn capabilities(&self) -> Capabilities {
        everything()
    }
}

fn laptop(world: &Bucket, table: &Table, fast_ms: u64) -> Leases {
    client(world, Laptop { table: table.reopened(), fast_ms, has_written: false.into() })
}

#[test]
fn a_clock_that_no_write_has_set_ends_no_term() {
    run(async {
        let (world, table) = (Bucket::default(), Table::new(everything(), None));
        let _dead = client(&world, table.clone()).acquire("job", for_seconds(10)).await.unwrap();
        assert!(laptop(&world, &table, 3_600_000).try_acquire("job", for_seconds(10)).await.unwrap().is_none());
        sleep(13_000).await;
        assert!(laptop(&world, &table, 0).try_acquire("job", for_seconds(10)).await.unwrap().is_some());
        assert_eq!(table.keys(), ["bucket-lease/check.json", "bucket-lease/leases/job.json"]);
    });
}

#[test]
fn a_clock_that_no_write_has_set_ends_no_result() {
    run(async {
        let (world, table) = (Bucket::default(), Table::new(everything(), None));
        for (fast_ms, runs) in [(0, true), (3_600_000, false)] {
            let laptop = Laptop { table: table.reopened(), fast_ms, has_written: false.into() };
            let leases = Leases::builder(laptop).host(world.host()).check_store(false).build().unwrap();
            let once = leases.once("key", OnceOptions::new().keep(seconds(60)), |_| ready(Ok::<_, Error>(1)));
            assert_eq!(once.await.unwrap().ran, runs);
        }
    });
}
