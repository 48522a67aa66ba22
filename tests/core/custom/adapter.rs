//! What the library makes of a custom store's capabilities, replies and errors.

use super::client;
use super::table::{Flaw, PAGE_KEYS, Table, everything};
use crate::world::*;
use bucket_lease::ErrorCode::{Corrupt, Denied, Invalid, Lost, Misconfigured, OutcomeUnknown, UnsafeStore};
use bucket_lease::custom::{Capabilities, StoreError};
use bucket_lease::{Change, CommitOptions, Error, Kind, Leases, ObjectHeaders};
use futures_util::TryStreamExt;

#[test]
fn a_custom_store_that_ignores_a_condition_is_refused_before_any_lease() {
    for flaw in [Flaw::IgnoresAbsent, Flaw::IgnoresVersion] {
        run(async {
            let table = Table::new(everything(), flaw);
            let leases = client(&Bucket::default(), table.clone());
            assert_eq!(leases.acquire("job", for_seconds(10)).await.code(), UnsafeStore);
            assert_eq!(table.keys(), ["bucket-lease/check.json"]);
        });
    }
}

#[test]
fn a_refusal_that_a_rivals_probe_caused_proves_nothing() {
    run(async {
        let (world, table) = (Bucket::default(), Table::new(everything(), Flaw::ComparesItsOwnRead));
        for clients in 1..=4 {
            let clients = (0..clients).map(|_| client(&world, table.reopened()));
            let codes =
                each(clients.map(|leases| async move { leases.acquire("job", for_seconds(10)).await.code() })).await;
            assert!(codes.iter().all(|code| *code == UnsafeStore), "{codes:?}");
        }
    });
}

#[test]
fn a_new_client_takes_over_at_once_only_by_a_clock_that_was_stated() {
    let cases = [
        (Capabilities::new().clock(seconds(2)), None, true),
        (Capabilities::new().clock(seconds(4)), None, false),
        (Capabilities::new().clock(std::time::Duration::MAX), None, false),
        (Capabilities::new().clock(seconds(2)), Some(Flaw::DatesKeysAtTheEpoch), false),
        (Capabilities::new(), None, false),
    ];
    for (stated, flaw, at_once) in cases {
        run(async {
            let (world, table) = (Bucket::default(), Table::new(stated, flaw));
            let dead = client(&world, table.reopened()).acquire("job", for_seconds(10)).await.unwrap();
            sleep(13_000).await;
            let rival = client(&world, table);
            let first_try = rival.try_acquire("job", for_seconds(10)).await.unwrap();
            assert_eq!(first_try.is_some(), at_once, "{stated:?} {flaw:?}");
            if !at_once {
                rival.acquire("job", for_seconds(10).wait(seconds(11))).await.unwrap();
            }
            assert_eq!(dead.set_value(&1).await.code(), Lost);
        });
    }
}

#[test]
fn a_write_is_reported_as_refused_only_if_the_store_is_certain() {
    let denied = || Error::new(Denied, "no entry");
    let cases = [
        (StoreError::Rejected(denied()), Denied),
        (StoreError::Lasting(denied()), OutcomeUnknown),
        (StoreError::transient("no entry"), OutcomeUnknown),
        // Only the core may say that a lease is lost.
        (StoreError::Rejected(Error::new(Lost, "no entry")), Misconfigured),
    ];
    for (failure, code) in cases {
        run(async {
            let table = Table::new(Capabilities::new(), None);
            let lease = client(&Bucket::default(), table.clone()).acquire("job", for_seconds(100)).await.unwrap();
            table.contents().failure = Some(failure);
            let error = lease.set_value(&1).await.unwrap_err();
            assert_eq!(error.code(), code);
            assert!(error.message().contains("no entry") && lease.held(), "{error}");
        });
    }
}

#[test]
fn a_reply_that_breaks_the_contract_names_the_method() {
    async fn use_it(leases: Leases) -> Result<(), Error> {
        leases.acquire("job", for_seconds(10)).await?.release().await?;
        leases.inspect(Kind::Lease, "job").await?;
        leases.list(Kind::Lease, "").try_collect::<Vec<_>>().await.map(drop)
    }
    for (flaw, method) in
        [(Flaw::GivesNoVersion, "`put`"), (Flaw::CallsAnythingUnchanged, "`get`"), (Flaw::ListsEverything, "`list`")]
    {
        run(async {
            let error = use_it(client(&Bucket::default(), Table::new(everything(), flaw))).await.unwrap_err();
            assert!(error.code() == Misconfigured && error.message().contains(method), "{flaw:?}: {error}");
            assert_eq!(elapsed_ms(), 0);
        });
    }
}

#[test]
fn the_limit_on_a_record_holds_for_a_store_that_ignores_it() {
    run(async {
        let (world, table) = (Bucket::default(), Table::new(everything(), None));
        let writer = Leases::builder(table.clone()).host(world.host()).prefix("other").build().unwrap();
        writer.acquire("job", for_seconds(10)).await.unwrap();
        let reader = client(&world, table);
        let mut record = reader.objects().read("other/leases/job.json").await.unwrap().unwrap().body.to_vec();
        record.resize(1024 * 1024 + 1, b' ');
        writer.objects().create(RECORD, record, ObjectHeaders::new()).await.unwrap();
        assert_eq!(reader.inspect(Kind::Lease, "job").await.code(), Corrupt);
    });
}

#[test]
fn a_delete_has_a_condition_only_if_the_store_states_that_it_honours_one() {
    for (stated, conditional) in [(everything(), true), (Capabilities::new().objects(), false)] {
        run(async {
            let table = Table::new(stated, None);
            let lease = client(&Bucket::default(), table.clone()).acquire("job", for_seconds(10)).await.unwrap();
            let keys = || (0..=PAGE_KEYS).map(|n| format!("data/{n}"));
            lease.commit(keys().map(|key| Change::put(key, "x")), CommitOptions::new()).await.unwrap();
            assert!(keys().all(|key| table.keys().contains(&key)));
            let deleted = lease.commit(keys().map(Change::delete), CommitOptions::new()).await;
            if !conditional {
                assert_eq!(deleted.code(), bucket_lease::ErrorCode::UnsafeStore);
                lease.commit(keys().map(Change::retire), CommitOptions::new()).await.unwrap();
            }
            assert_eq!(table.keys(), ["bucket-lease/check.json", RECORD]);
            assert_eq!(table.contents().delete_versions.iter().any(Option::is_some), conditional);
        });
    }
}

#[test]
fn a_store_with_one_write_a_second_refuses_a_ttl_that_it_could_not_renew() {
    run(async {
        let leases = client(&Bucket::default(), Table::new(Capabilities::new().one_write_a_second(), None));
        assert_eq!(leases.acquire("job", for_seconds(2)).await.code(), Invalid);
        leases.acquire("job", for_seconds(3)).await.unwrap();
    });
}
