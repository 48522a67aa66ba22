//! Every public future can go to a multi-threaded executor. Most of this test is that it compiles.

use crate::world::*;
use bucket_lease::*;
use futures_util::{TryFutureExt, TryStreamExt};
use std::future::ready;
use std::pin::pin;

/// What `tokio::spawn` asks for.
fn spawnable<Work: Future<Output: Send + 'static> + Send + 'static>(work: Work) -> Work {
    work
}

fn shareable<T: Send + Sync + 'static>() {}

async fn every_call(leases: Leases) -> Result<()> {
    // Jobs borrow across an await, and names come from a borrowing closure: both have cost other libraries `Send`.
    let (name, names) = (String::from("job"), [String::from("x"), String::from("y")]);
    let job = |run: Run| {
        let name = &name;
        async move { Ok::<_, Error>(ready(name.len() as u64).await + run.attempt()) }
    };
    let options = AcquireOptions::new;
    leases.with_lease(&name, options(), |lease| async move { lease.renew().await }).await?;
    leases.once(&name, OnceOptions::new(), job).await?;
    leases.every(&name, seconds(1), EveryOptions::new(), job).await?;
    leases.refresh(&name, RefreshOptions::new(), |_| false, |_, run| job(run)).await?;
    leases.coalesce(&name, CoalesceOptions::new(), |run| job(run).map_ok(drop)).await?;
    leases.elect(&name, ElectOptions::new(), sleep(1), |lease| async move { Err(lease.interrupted().await) }).await?;
    leases.acquire_any(names.iter().map(|name| name.as_str()), options()).await?.release_failed().await?;
    leases.try_acquire(&name, options()).await?.unwrap().release_with(&names).await?;

    let ticket = leases.acquire(&name, options()).await?.hand_off().await?;
    let lease = leases.resume(&ticket, true).await?;
    lease.renew_for(seconds(5)).await?;
    lease.set_value(&name).await?;
    lease.clear_value().await?;
    lease.commit([Change::put("a", "1")], CommitOptions::new().on_progress(|_, _| ())).await?;
    lease.commit(names.iter().map(|name| Change::put(name, "1")), CommitOptions::new()).await?;
    lease.commit_stream(futures_util::stream::iter([Ok(Change::delete("a"))]), CommitOptions::new()).await?;
    lease.release().await?;

    leases.inspect(Kind::Lease, &name).await?;
    leases.list(Kind::Lease, &name).try_collect::<Vec<_>>().await?;
    leases.unfinished(&name).try_collect::<Vec<_>>().await?;
    pin!(leases.observe(&name, seconds(1))).try_next().await?;
    leases.revoke(Kind::Lease, &name, RevokeOptions::new()).await?;
    leases.forget(Kind::Once, &name).await?;

    let version = leases.objects().create("b", "1", ObjectHeaders::new()).await?;
    leases.objects().replace("b", &version, "2", None).await?;
    leases.objects().update("b", |old| async move { Ok(old) }, None).await?;
    leases.objects().read("b").await.map(drop)
}

#[test]
fn every_public_future_can_be_spawned() {
    shareable::<(Leases, Lease, Run, Store, MemoryStore, Error, RunError<(), Error>, LeaseStatus, Object, Change)>();
    shareable::<(AcquireOptions, OnceOptions, EveryOptions, RefreshOptions, ElectOptions, CommitOptions)>();
    run(async {
        let leases = Leases::builder(MemoryStore::new()).host(Bucket::default().host()).build().unwrap();
        spawnable(every_call(leases)).await.unwrap();
    });
}
