//! Commits that are cut off, overtaken or refused.

use crate::world::*;
use bucket_lease::ErrorCode::{Denied, Invalid, Lost, OutcomeUnknown, UnsafeStore};
use bucket_lease::{Change, CommitOptions, CommitPhase, Error, ErrorCode, Kind, Lease, RevokeOptions};
use std::sync::{Arc, Mutex};

const PENDING: &str = "bucket-lease/pending/";
const PUBLISHING: Filter = ("PUT COPY", "site/");

fn commit<const N: usize>(lease: &Lease, changes: [Change; N]) -> Later<Result<(), Error>> {
    Box::pin(owned!(lease => lease.commit(changes, CommitOptions::new())))
}

fn put(lease: &Lease, key: &'static str, body: &'static str) -> Later<Result<(), Error>> {
    commit(lease, [Change::put(key, body)])
}

fn after_commit_point(result: Result<(), Error>) -> ErrorCode {
    let error = result.unwrap_err();
    assert!(error.committed(), "{error}");
    error.code()
}

async fn abandon(operator: &Node) {
    assert!(operator.revoke(Kind::Lease, "job", RevokeOptions::new().abandon_commit()).await.unwrap());
}

#[test]
fn plain_objects_go_first_then_the_last_then_deletions() {
    run(async {
        let (bucket, a, _) = two_nodes();
        bucket.put("site/a", "old");
        let progress = Arc::new(Mutex::new(Vec::new()));
        let noted = progress.clone();
        let options = CommitOptions::new().on_progress(move |phase, done| noted.lock().unwrap().push((phase, done)));
        let changes = [Change::delete("site/a"), Change::put("site/b", "").last(), Change::put("site/c", "")];
        a.take().await.commit(changes, options).await.unwrap();

        let sent = a.machine().sent.clone();
        let writes =
            sent.iter().filter(|request| !"GET PROBE".contains(request.kind) && request.key.len() == "site/a".len());
        assert_eq!(writes.map(|request| &request.key).collect::<Vec<_>>(), ["site/c", "site/b", "site/a"]);
        assert_eq!(bucket.keys(PENDING), [""; 0]);
        let expected = [CommitPhase::Stage, CommitPhase::Publish].map(|phase| [1, 2, 3].map(|done| (phase, done)));
        assert_eq!(*progress.lock().unwrap(), expected.concat());
    });
}

#[test]
fn a_key_named_twice_is_refused_before_the_commit_point() {
    run(async {
        let (bucket, a, _) = two_nodes();
        let changes = [Change::delete("site/a"), Change::put("site/a", "new")];
        assert_eq!(commit(&a.take().await, changes).await.code(), Invalid);
        assert_eq!([bucket.keys("site/"), bucket.keys(PENDING)].concat(), [""; 0]);
    });
}

#[test]
fn an_error_in_the_stream_commits_nothing() {
    run(async {
        let (bucket, a, _) = two_nodes();
        let changes = futures_util::stream::iter([Ok(Change::put("site/a", "")), Err(Error::new(Denied, "mine"))]);
        let error = a.take().await.commit_stream(changes, CommitOptions::new().value(&1)).await.unwrap_err();
        assert_eq!((error.message(), error.committed()), ("mine", false));
        assert_eq!([bucket.keys("site/"), bucket.keys(PENDING)].concat(), [""; 0]);
        assert_eq!(bucket.json(RECORD).get("value"), None);
    });
}

#[test]
fn a_stale_holder_touches_no_final_key() {
    run(async {
        let (bucket, a, b) = two_nodes();
        let (write, committed) = a.stop_at(RECORD_WRITE, put(&a.take().await, "site/a", "stale")).await;
        bucket.expire_leases();
        b.take().await;
        write.pass();
        assert_eq!(committed.await.code(), Lost);
        assert_eq!([bucket.keys("site/"), bucket.keys(PENDING)].concat(), [""; 0]);
    });
}

#[test]
fn a_second_commit_to_a_key_replaces_the_first() {
    run(async {
        let (bucket, a, _) = two_nodes();
        let lease = a.take().await;
        for body in ["1", "2", "1"] {
            put(&lease, "site/a", body).await.unwrap();
            assert_eq!(bucket.text("site/a").unwrap(), body);
        }
    });
}

#[test]
fn an_unfinished_commit_survives_a_release_and_the_next_holder_finishes_it() {
    run(async {
        let (bucket, a, b) = two_nodes();
        let lease = a.take().await;
        put(&lease, "site/a", "1").await.unwrap();
        a.fail(PUBLISHING, 503);
        assert_eq!(after_commit_point(put(&lease, "site/a", "2").await), OutcomeUnknown);
        lease.release().await.unwrap();
        assert!(b.status().await.publishing);

        b.take().await.release().await.unwrap();
        assert_eq!(bucket.text("site/a").unwrap(), "2");
        assert!(!b.status().await.publishing);
    });
}

#[test]
fn a_commit_that_lands_late_is_published_before_the_next() {
    run(async {
        let (bucket, a, _) = two_nodes();
        let lease = a.take().await;
        let (late, first) = a.strand(RECORD_WRITE, put(&lease, "site/a", "1")).await;
        assert_eq!(first.code(), OutcomeUnknown);

        let (write, second) = a.stop_at(RECORD_WRITE, put(&lease, "site/b", "2")).await;
        late.land();
        write.pass();
        second.await.unwrap();
        assert_eq!(bucket.keys("site/"), ["site/a", "site/b"]);
    });
}

#[test]
fn a_late_publisher_cannot_overwrite_a_later_commit() {
    for ignores in [vec![], vec![("COPY", "if-match"), ("COPY", "if-none-match")]] {
        run(async {
            let (bucket, a, b) = two_nodes();
            bucket.contents().ignores = ignores;
            let (late, _) = a.stop_at(PUBLISHING, put(&a.take().await, "site/a", "earlier")).await;
            abandon(&b).await;
            // With its sweep refused, the earlier commit's staged object is still there to be copied.
            b.fail(("DELETE", "bucket-lease/pending/job/1800000000999-"), 403);
            put(&b.take().await, "site/a", "later").await.unwrap();
            assert_eq!(bucket.keys(PENDING).len(), 1);

            late.land();
            assert_eq!(bucket.text("site/a").unwrap(), "later");
        });
    }
}

#[test]
fn a_late_deletion_spares_a_later_commit() {
    run(async {
        let (bucket, a, b) = two_nodes();
        bucket.put("site/a", "old");
        let (write, _) = a.stop_at(RECORD_WRITE, commit(&a.take().await, [Change::delete("site/a")])).await;
        let deletion = a.catch(("DELETE", "site/a"));
        write.pass();
        let late = deletion.await;
        bucket.expire_leases();
        put(&b.take().await, "site/a", "later").await.unwrap();

        late.land();
        assert_eq!(bucket.text("site/a").as_deref(), Some("later"));
    });
}

#[test]
fn deleting_an_absent_key_sends_nothing_that_could_land_late() {
    run(async {
        let (_, a, _) = two_nodes();
        commit(&a.take().await, [Change::delete("site/a")]).await.unwrap();
        assert!(!a.machine().sent.iter().any(|request| request.kind == "DELETE" && request.key == "site/a"));
    });
}

#[test]
fn a_lasting_refusal_is_named_and_abandoning_is_the_way_out() {
    run(async {
        let (bucket, a, b) = two_nodes();
        a.fail(PUBLISHING, 403);
        b.fail(PUBLISHING, 403);
        assert_eq!(after_commit_point(put(&a.take().await, "site/a", "1").await), Denied);
        bucket.expire_leases();
        assert_eq!(b.acquire("job", for_seconds(100)).await.code(), Denied);

        abandon(&b).await;
        put(&b.take().await, "other", "2").await.unwrap();
        assert_eq!([bucket.keys("site/"), bucket.keys(PENDING)].concat(), [""; 0]);
    });
}

#[test]
fn a_publisher_stops_once_its_commit_is_no_longer_pending() {
    run(async {
        let (bucket, a, b) = two_nodes();
        let (read, committed) = a.stop_at(("GET", "site/a"), put(&a.take().await, "site/a", "abandoned")).await;
        abandon(&b).await;
        bucket.put("site/a", "repaired");
        read.pass();

        assert_eq!(after_commit_point(committed.await), OutcomeUnknown);
        assert_eq!(bucket.text("site/a").unwrap(), "repaired");
    });
}

#[test]
fn a_directory_that_was_swept_empty_does_not_count_as_published() {
    run(async {
        let (bucket, a, b) = two_nodes();
        let (write, committed) = a.stop_at(RECORD_WRITE, put(&a.take().await, "site/a", "abandoned")).await;
        let listing = a.catch(("LIST", PENDING));
        write.pass();
        let listing = listing.await;
        abandon(&b).await;
        put(&b.take().await, "site/b", "").await.unwrap();
        listing.pass();

        assert_eq!(after_commit_point(committed.await), OutcomeUnknown);
        assert_eq!([bucket.keys("site/"), bucket.keys(PENDING)].concat(), ["site/b"]);
    });
}

#[test]
fn where_a_delete_could_land_late_it_is_refused_and_a_retirement_is_not() {
    run(async {
        let (bucket, a, _) = two_nodes();
        bucket.contents().ignores = vec![("DELETE", "if-match")];
        bucket.put("site/a", "old");
        let lease = a.take().await;
        for _ in ["probed", "remembered"] {
            let error = commit(&lease, [Change::put("site/b", ""), Change::delete("site/a")]).await.unwrap_err();
            assert!(error.code() == UnsafeStore && !error.committed() && error.message().contains("retire"), "{error}");
            assert_eq!([bucket.keys("site/"), bucket.keys(PENDING)].concat(), ["site/a"]);
        }
        commit(&lease, [Change::retire("site/a")]).await.unwrap();
        assert_eq!([bucket.keys("site/"), bucket.keys(PENDING)].concat(), [""; 0]);
    });
}

#[test]
fn a_store_that_does_not_say_whether_deletes_are_fenced_gets_none() {
    run(async {
        let (bucket, a, _) = two_nodes();
        bucket.put("site/a", "old");
        let lease = a.take().await;
        let (probe, committed) = a.stop_at(("DELETE", PENDING), commit(&lease, [Change::delete("site/a")])).await;
        probe.answer(403);
        assert_eq!((committed.await.code(), bucket.keys("site/").len()), (Denied, 1));
        commit(&lease, [Change::delete("site/a")]).await.unwrap();
    });
}

#[test]
fn a_probe_that_a_takeover_swept_away_says_nothing_of_the_store() {
    run(async {
        let (bucket, a, b) = two_nodes();
        let deletion = commit(&a.take().await, [Change::delete("site/a")]);
        let (probe, committed) = a.stop_at(("DELETE", PENDING), deletion).await;
        bucket.expire_leases();
        b.take().await.release().await.unwrap();
        probe.answer(404);
        assert_eq!(committed.await.code(), Lost);
        commit(&a.take().await, [Change::delete("site/a")]).await.unwrap();
    });
}

/// Leaves a holder stopped just before its commit point.
async fn stage_only(node: &Node) -> Later<Result<(), Error>> {
    node.stop_at(RECORD_WRITE, put(&node.take().await, "site/a", "never")).await.1
}

#[test]
fn a_takeover_clears_what_a_dead_holder_staged() {
    for (revoked, by_update) in [(false, false), (true, false), (false, true), (true, true)] {
        run(async {
            let (bucket, a, b) = two_nodes();
            let _stopped = stage_only(&a).await;
            assert_eq!(bucket.keys(PENDING).len(), 1);
            if revoked {
                _ = b.evict().await
            } else {
                bucket.expire_leases()
            }
            if by_update {
                b.update("job", bucket_lease::UpdateOptions::new(), |_: Option<u8>| Ok::<_, Error>(1)).await.unwrap();
            } else {
                b.take().await.release().await.unwrap();
            }
            assert_eq!([bucket.keys("site/"), bucket.keys(PENDING)].concat(), [""; 0]);
            if !by_update {
                b.take().await.release().await.unwrap();
            }
            assert_eq!(b.count(("LIST", "bucket-lease/pending/job/")), 1);
        });
    }
}

#[test]
fn a_slow_takeover_spares_what_a_later_holder_has_staged() {
    run(async {
        let (bucket, a, b) = two_nodes();
        let _dead = a.take().await;
        bucket.expire_leases();
        let (listing, taken) = b.stop_at(("LIST", PENDING), owned!(b => b.try_take())).await;
        bucket.expire_leases();
        let (write, committed) = a.stop_at(RECORD_WRITE, put(&a.take().await, "site/a", "later")).await;
        listing.pass();
        taken.await;
        write.pass();
        committed.await.unwrap();
        assert_eq!(bucket.text("site/a").as_deref(), Some("later"));
    });
}

#[test]
fn a_takeover_does_not_need_the_right_to_list() {
    run(async {
        let (bucket, a, b) = two_nodes();
        let _dead = a.take().await;
        bucket.expire_leases();
        b.fail(("LIST", ""), 403);
        assert!(b.take().await.held());
        assert!(!b.machine().events.contains(&bucket_lease::EventKind::Warning));
    });
}
