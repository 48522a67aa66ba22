//! The conformance function passes sound stores, and fails each flaw at the check that is meant for it.

use super::table::{Flaw, Flaw::*, PAGE_KEYS, Table, everything};
use crate::world::*;
use bucket_lease::custom::conformance::{Failures, Options, Report, check};
use bucket_lease::custom::{Capabilities, StoreError};
use bucket_lease::{Error, ErrorCode, MemoryStore};

fn options() -> Options {
    Options::new().host(Bucket::default().host()).listed_keys(2 * PAGE_KEYS + 1)
}

async fn check_table(table: &Table) -> Result<Report, Failures> {
    check(table.clone(), options().peer(table.reopened())).await
}

#[test]
fn sound_stores_pass_and_are_left_empty() {
    let cases = [
        (everything(), None, &[][..]),
        (everything(), Some(LosesReplies), &[]),
        (everything().one_write_a_second(), Some(Throttles), &[]),
        (everything().clock(seconds(1)), Some(CutsTimesToSeconds), &[]),
        (Capabilities::new().objects(), Some(IgnoresDeleteConditions), &["clock"]),
        (Capabilities::new(), Some(DropsMetadata), &["clock", "objects", "commits"]),
    ];
    for (stated, habit, not_applicable) in cases {
        run(async {
            let table = Table::new(stated, habit);
            let report = check_table(&table).await.unwrap_or_else(|failures| panic!("{habit:?}: {failures}"));
            assert_eq!(report.not_applicable, not_applicable);
            assert!(report.passed.contains(&"lost replies"));
            assert_eq!(table.keys(), [""; 0]);
        });
    }
}

#[test]
fn a_listing_may_lag_unless_the_store_states_otherwise() {
    run(async {
        check_table(&Table::new(Capabilities::new(), ListsLate)).await.unwrap();
        let failures =
            check_table(&Table::new(Capabilities::new().consistent_listings(), ListsLate)).await.unwrap_err();
        assert!(failures.iter().any(|failure| failure.check == "listings"), "{failures}");
    });
}

#[test]
fn a_built_in_store_is_accepted() {
    run(async {
        let report = check(MemoryStore::new(), Options::new().host(Bucket::default().host())).await.unwrap();
        assert_eq!(report.not_applicable, [""; 0]);
    });
}

#[test]
fn each_flaw_fails_its_check() {
    let flaws: &[(Flaw, &str, &str)] = &[
        (Hangs, "access", "no reply"),
        (GivesNoVersion, "access", "empty version"),
        (FailsOnConflict, "access", "must give ConditionFailed"),
        (IgnoresAbsent, "create", "applied to a key that existed"),
        (IgnoresVersion, "replace", "an earlier version"),
        (AppliesRefusedWrites, "replace", "an earlier version"),
        (RejectsWritesThatLanded, "racing replacements", "timed out"),
        (ChecksThenCreates, "racing creates", "8 were applied"),
        (ChecksThenReplaces, "racing replacements", "8 were applied"),
        (LocksOnlyItsOwnProcess, "racing replacements", "2 were applied"),
        (KeepsItsLockWhenDropped, "dropped writes", "locked"),
        (CachesReads, "reads", "did not give those bytes"),
        (ReadsFromALaggingReplica, "reads", "did not give those bytes"),
        (ReadsVersionAfterBody, "reads during writes", "no one write had made"),
        (CallsEverythingUnchanged, "reads", "reported as unchanged"),
        (QuotesVersionsOnReads, "reads", "the version that the last write had returned"),
        (VersionsBySecond, "versions", "the same version"),
        (CountsVersionsFromOne, "versions", "deleted in between"),
        (CutsLongBodies, "reads", "did not give those bytes"),
        (StoresText, "objects", "did not read back"),
        (DropsMetadata, "objects", "headers"),
        (DropsEncoding, "objects", "headers"),
        (MergesHeaders, "objects", "headers"),
        (FoldsCase, "keys", "\"Job\""),
        (CutsLongKeys, "keys", "\"nnn"),
        (DecodesKeys, "keys", "\"a%20b\""),
        (IgnoresDeletes, "deletes", "after its delete"),
        (IgnoresDeletes, "commits", "conflict"),
        (FailsToDeleteAbsentKeys, "deletes", "no such key"),
        (DeletesByPrefix, "deletes", "another key"),
        (IgnoresDeleteConditions, "deletes", "states conditional deletes"),
        (ListsOnePage, "listings", "left out 11 of 21"),
        (RepeatsAKeyAcrossPages, "listings", "twice"),
        (ListsOneLevel, "listings", "a_c/d/e"),
        (ListsEverything, "listings", "does not start with"),
        (ListsNoSizes, "listings", "wrong size"),
        (KeepsTheFirstWritesTime, "clock", "given an age"),
        (CutsTimesToSeconds, "clock", "given an age"),
        (ReadsAClockThatIsAhead, "clock", "given an age"),
        (ReadsAClockThatIsAhead, "takeover", "before its holder's time was up"),
        (CountsInSeconds, "clock", "not the present"),
        (StopsItsClock, "clock", "stood still"),
        (AppliesRefusedWrites, "lost replies", ""),
    ];
    let mut missed = Vec::new();
    for (flaw, name, words) in flaws {
        run(async {
            let outcome = check_table(&Table::new(everything(), *flaw)).await;
            let mut failures = outcome.as_ref().err().into_iter().flat_map(Failures::iter);
            if !failures.any(|failure| failure.check == *name && failure.problem.contains(words)) {
                missed.push(format!("{flaw:?} should fail \"{name}\": {outcome:?}"));
            }
        });
    }
    assert!(missed.is_empty(), "{}", missed.join("\n"));
}

#[test]
fn bad_options_and_a_closed_store_are_each_one_failure() {
    run(async {
        let table = Table::new(everything(), None);
        for options in [options().prefix("/a"), options().prefix("a".repeat(201)), options().listed_keys(100_001)] {
            let failures = check(table.clone(), options).await.unwrap_err();
            assert_eq!(failures.iter().map(|failure| failure.check).collect::<Vec<_>>(), ["options"]);
        }
        table.contents().failure = Some(StoreError::Rejected(Error::new(ErrorCode::Denied, "No entry.")));
        let failures = check_table(&table).await.unwrap_err();
        assert_eq!(failures.to_string(), "The store does not conform.\n- access: DENIED: No entry.");
    });
}

/// Its calls never yield, so only other threads can come between its check and its write.
#[cfg(feature = "reqwest")]
#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn a_race_between_threads_is_found() {
    let table = Table::new(Capabilities::new().consistent_listings(), BlocksBetweenCheckAndWrite);
    let failures = check(table, Options::new().listed_keys(1)).await.unwrap_err();
    assert!(failures.iter().any(|failure| failure.check == "racing creates"), "{failures}");
}
