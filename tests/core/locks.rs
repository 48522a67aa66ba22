//! Readers and writers.

use crate::world::*;
use bucket_lease::ErrorCode::{Busy, Expired, Lost, Unavailable};
use bucket_lease::{
    Error, Kind, LockOptions, Mode, ReadGuard, RefreshOptions, RevokeOptions, UpdateOptions, WriteGuard,
};
use futures_util::FutureExt;
use futures_util::future::{join, join_all};

const FOLDER: &str = "bucket-lease/pending/~queue/job/";

fn waiting(wait: u64) -> LockOptions {
    LockOptions::new().ttl(seconds(30)).wait(seconds(wait))
}

async fn read(node: Node, wait: u64) -> bucket_lease::Result<ReadGuard> {
    node.rw_lease("job").read(waiting(wait)).await
}

async fn write(node: Node, wait: u64) -> bucket_lease::Result<WriteGuard> {
    node.rw_lease("job").write(waiting(wait)).await
}

#[test]
fn readers_share_and_a_writer_excludes() {
    run(async {
        let (bucket, a, b) = two_nodes();
        let readers = [read(a.clone(), 0).await.unwrap(), read(b.clone(), 0).await.unwrap()];
        assert_eq!((write(b.clone(), 0).await.code(), write(b.clone(), 2).await.code()), (Busy, Busy));
        for reader in readers {
            assert!(reader.release().await.unwrap());
        }
        let writer = write(b.clone(), 0).await.unwrap();
        assert_eq!((read(a.clone(), 0).await.code(), read(a.clone(), 2).await.code()), (Busy, Busy));
        assert_eq!(write(a.clone(), 0).await.code(), Busy);
        drop(writer);
        read(a, 1).await.unwrap().release().await.unwrap();
        assert_eq!(bucket.keys("bucket-lease/pending/"), [""; 0]);
    });
}

#[test]
fn an_uncontended_writer_costs_what_a_lease_does_and_a_reader_five_requests() {
    run(async {
        let (_, a, _) = two_nodes();
        a.acquire("other", for_seconds(30)).await.unwrap();
        let cycle = async || {
            let before = a.count(EVERYTHING);
            write(a.clone(), 9).await.unwrap().release().await.unwrap();
            a.count(EVERYTHING) - before
        };
        assert_eq!([cycle().await, cycle().await], [3, 2]);
        for _ in 0..20 {
            read(a.clone(), 9).await.unwrap().release().await.unwrap();
        }
        let before = a.count(EVERYTHING);
        read(a.clone(), 9).await.unwrap().release().await.unwrap();
        assert_eq!(a.count(EVERYTHING) - before, 5);
        // The first looks for readers, and clears the flag.
        assert_eq!([cycle().await, cycle().await], [4, 2]);
    });
}

#[test]
fn neither_side_passes_the_other() {
    run(async {
        let (bucket, a, _) = two_nodes();
        let (first, mut turns) = (read(a.clone(), 0).await.unwrap(), Vec::new());
        for shared in [false, true, true, false, true] {
            let node = bucket.node("waiter");
            turns.push(spawn(async move {
                let _guards =
                    if shared { (read(node, 600).await.ok(), None) } else { (None, write(node, 600).await.ok()) };
                sleep(10_000).await;
                elapsed_ms() / 10_000
            }));
            sleep(1).await;
        }
        sleep(50_000).await;
        let all = a.rw_lease("job").participants().await.unwrap();
        let seen: Vec<_> = all.iter().map(|it| (it.mode == Mode::Shared, it.waiting)).collect();
        assert_eq!(seen, [(true, false), (false, true), (true, true), (true, true), (false, true), (true, true)]);

        first.release().await.unwrap();
        assert_eq!(join_all(turns).await, [6, 7, 7, 8, 9]);
    });
}

#[test]
fn a_lock_that_keeps_losing_to_updates_takes_a_place_or_is_busy() {
    for (is_shared, wait) in [(true, 60), (false, 60), (true, 0)] {
        run(async {
            let (bucket, a, b) = two_nodes();
            let update = async || a.update("job", UpdateOptions::new(), |n| Ok::<_, ()>(n.unwrap_or(0) + 1)).await;
            update().await.unwrap();
            let mut next = Box::pin(b.catch(RECORD_WRITE));
            let locked = spawn(owned!(b => async {
                if is_shared { read(b, wait).await.map(drop) } else { write(b, wait).await.map(drop) }
            }));
            let places = || bucket.keys(FOLDER).into_iter().filter(|key| !key.contains("reader.")).count();
            for lost in 0..if wait > 0 { 2 } else { 8 } {
                let caught = std::mem::replace(&mut next, Box::pin(b.catch(RECORD_WRITE))).await;
                assert_eq!(places(), 0, "after {lost}");
                update().await.unwrap();
                caught.pass();
            }
            if wait == 0 {
                return assert_eq!(locked.await.code(), Busy);
            }
            let caught = next.await;
            assert_eq!(places(), 1);
            caught.pass();
            locked.await.unwrap();
        });
    }
}

#[test]
fn a_reader_and_a_writer_that_start_together_do_not_both_hold() {
    run(async {
        // The writer has found no reader, and takes the record only now.
        let (_, a, b) = two_nodes();
        let (taking, writer) = b.stop_at(("PUT", RECORD), write(b.clone(), 0)).await;
        let reader = read(a.clone(), 0).await.unwrap();
        taking.pass();
        assert_eq!(writer.await.code(), Busy);
        reader.release().await.unwrap();

        // The reader stores its record only now.
        let (storing, reader) = a.stop_at(("PUT", FOLDER), read(a.clone(), 0)).await;
        let _writer = write(b, 0).await.unwrap();
        storing.pass();
        assert_eq!(reader.await.code(), Busy);
    });
}

#[test]
fn a_reader_that_is_cut_off_is_told_before_a_writer_starts() {
    run(async {
        let (bucket, a, b) = two_nodes();
        let reader = read(a.clone(), 0).await.unwrap();
        a.fail(EVERYTHING, 503);
        let writer = spawn(write(b, 600));
        assert_eq!(reader.interrupted().await.code(), Expired);
        let told_ms = elapsed_ms();

        let _writer = writer.await.unwrap();
        assert!((told_ms + 1..35_000).contains(&elapsed_ms()));
        sleep(1).await;
        assert_eq!(bucket.keys(FOLDER), [""; 0]);
        a.heal();
        assert!(!reader.release().await.unwrap());
    });
}

#[test]
fn a_writer_that_loses_its_term_while_it_waits_for_readers_waits_on() {
    // Its heartbeat and its poll both renew. One finds the term over, and then the other is refused.
    for refused in [0, 1] {
        run(async {
            let (_, a, b) = two_nodes();
            let reader = read(b.clone(), 0).await.unwrap();
            let writer = spawn(write(a.clone(), 600));
            sleep(5_000).await;
            let heartbeat = a.catch(RECORD_WRITE).await;
            let options = RevokeOptions::new().token(b.status().await.token);
            assert!(b.revoke(Kind::Lease, "job", options).await.unwrap());
            let renewals = [heartbeat, a.catch(RECORD_WRITE).await];
            renewals[1 - refused].pass();
            sleep(1).await;
            renewals[refused].answer(403);
            reader.release().await.unwrap();
            assert!(writer.await.unwrap().held());
        });
    }
}

#[test]
fn a_renewal_that_comes_back_late_does_not_revive_a_reader() {
    run(async {
        let (_, a, _) = two_nodes();
        let reader = a.rw_lease("job").read(LockOptions::new().ttl(seconds(1))).await.unwrap();
        let renewal = a.catch(("PUT", FOLDER)).await;
        // The process is frozen until just after its deadline.
        a.machine().wall_error_ms = 700;
        renewal.pass();
        sleep(1).await;
        assert!(!reader.held());
        assert_eq!(reader.interrupted().await.code(), Lost);
    });
}

#[test]
fn a_reader_that_renews_just_before_it_is_fenced_is_waited_for() {
    run(async {
        let (bucket, a, b) = two_nodes();
        let reader = read(a.clone(), 0).await.unwrap();
        sleep(9_990).await;
        bucket.expire_leases();
        let (fence, writer) = b.stop_at(("PUT DELETE", FOLDER), write(b.clone(), 0)).await;
        sleep(20).await;
        fence.pass();
        assert_eq!((writer.await.code(), reader.held()), (Busy, true));
    });
}

#[test]
fn a_reader_fences_a_writer_that_has_expired() {
    run(async {
        let (bucket, a, b) = two_nodes();
        let writer = write(a, 0).await.unwrap();
        bucket.expire_leases();
        let _reader = read(b, 0).await.unwrap();
        sleep(10_001).await;
        assert!(!writer.held());
    });
}

#[test]
fn a_steal_fences_every_holder_and_passes_the_queue() {
    run(async {
        let (bucket, a, b) = two_nodes();
        let readers = [read(a.clone(), 0).await.unwrap(), read(a.clone(), 0).await.unwrap()];
        let waiter = spawn(write(bucket.node("waiter"), 600));
        sleep(1).await;
        let first = b.rw_lease("job").steal(waiting(0)).await.unwrap();
        let second = a.rw_lease("job").steal(waiting(0)).await.unwrap();
        assert_eq!((second.token(), elapsed_ms()), (first.token() + 1, 1));

        let [quick, slow] = readers;
        assert!(!quick.release().await.unwrap() && !first.release().await.unwrap());
        assert_eq!(slow.interrupted().await.code(), Lost);
        assert!(!slow.release().await.unwrap() && second.release().await.unwrap());
        waiter.await.unwrap().release().await.unwrap();
        assert_eq!(bucket.keys(FOLDER), [""; 0]);
    });
}

#[test]
fn a_later_reader_clears_what_dead_ones_left() {
    run(async {
        let (bucket, a, b) = two_nodes();
        let _dead = join_all((0..20).map(|_| read(a.clone(), 0))).await;
        a.fail(EVERYTHING, 503);
        bucket.expire_leases();
        read(b, 0).await.unwrap().release().await.unwrap();
        assert_eq!(bucket.keys(FOLDER), [""; 0]);
    });
}

#[test]
fn a_writer_that_is_dropped_while_it_waits_for_readers_lets_others_in() {
    run(async {
        let (_, a, b) = two_nodes();
        let _reader = read(a.clone(), 0).await.unwrap();
        let mut writer = Box::pin(write(b, 600));
        assert!(futures_util::future::poll_immediate(&mut writer).await.is_none());
        assert_eq!(read(a.clone(), 0).await.code(), Busy);
        drop(writer);
        sleep(1).await;
        assert!(read(a, 0).await.is_ok());
    });
}

#[test]
fn a_store_whose_listing_misses_a_reader_is_refused() {
    run(async {
        let (_, a, _) = two_nodes();
        let (listing, reader) = a.stop_at(("LIST", FOLDER), read(a.clone(), 0)).await;
        let empty = "<ListBucketResult><IsTruncated>false</IsTruncated></ListBucketResult>";
        listing.deliver(bucket_lease::HttpResponse::new(200, Vec::new(), empty));
        assert_eq!(reader.await.code(), bucket_lease::ErrorCode::UnsafeStore);
    });
}

#[test]
fn a_writer_that_waits_for_readers_is_not_let_in_by_a_steal() {
    run(async {
        let (bucket, a, b) = two_nodes();
        let reader = read(a, 0).await.unwrap();
        let waiter = spawn(write(bucket.node("waiter"), 600).map(|writer| (writer, elapsed_ms())));
        sleep(1).await;
        let thief = b.rw_lease("job").steal(waiting(0)).await.unwrap();
        reader.release().await.unwrap();
        sleep(5_000).await;
        thief.release().await.unwrap();

        let (writer, served_ms) = waiter.await;
        assert!(served_ms > 5_000 && writer.unwrap().release().await.unwrap());
    });
}

#[test]
fn a_late_copy_of_its_record_does_not_hide_from_a_reader_that_it_was_passed() {
    run(async {
        let (_, a, b) = two_nodes();
        let (create, reader) = a.stop_at(("PUT", FOLDER), read(a.clone(), 0)).await;
        create.pass();
        let reader = reader.await.unwrap();
        a.fail(EVERYTHING, 503);
        let _writer = write(b, 600).await.unwrap();
        // Until its last renewal has given up.
        sleep(30_000).await;
        create.land();
        a.heal();
        assert!(!reader.release().await.unwrap());
    });
}

#[test]
fn a_fence_that_cannot_be_settled_is_an_outage() {
    run(async {
        let (bucket, a, b) = two_nodes();
        let _dead = (read(a.clone(), 0).await.unwrap(), a.rw_lease("other").write(waiting(0)).await.unwrap());
        a.fail(EVERYTHING, 503);
        bucket.expire_leases();
        b.fail(("PUT", FOLDER), 503);
        b.fail(("PUT", "bucket-lease/leases/other"), 503);
        assert_eq!(write(b.clone(), 0).await.code(), Unavailable);
        assert_eq!(b.rw_lease("other").read(waiting(0)).await.code(), Unavailable);
    });
}

#[test]
fn a_reader_that_runs_out_before_it_is_let_in_waits_on() {
    run(async {
        let (bucket, a, _) = two_nodes();
        let reader = owned!(a => a.rw_lease("job").read(waiting(600).ttl(seconds(1))));
        let (flag, reader) = a.stop_at(RECORD_WRITE, reader).await;
        a.machine().wall_error_ms = 2_000;
        flag.pass();

        let reader = reader.await.unwrap();
        assert!(reader.held() && reader.release().await.unwrap());
        assert_eq!(bucket.keys(FOLDER), [""; 0]);
    });
}

#[test]
fn a_reader_excludes_the_lease_an_update_and_a_refresh() {
    run(async {
        let (_, a, b) = two_nodes();
        let update = |wait| b.update("job", UpdateOptions::new().wait(seconds(wait)), |_| Ok::<_, Error>(1));
        let refresh = |wait| {
            b.refresh("job", RefreshOptions::new().wait(seconds(wait)), |_| false, async |_, _| Ok::<_, Error>(2))
        };
        let lease = |wait| b.acquire("job", for_seconds(30).wait(seconds(wait)));
        let reader = read(a.clone(), 0).await.unwrap();
        for wait in [0, 2] {
            assert_eq!([lease(wait).await.code(), update(wait).await.code(), refresh(wait).await.code()], [Busy; 3]);
        }
        let (updated, released) = join(update(9), sleep(3_000).then(|()| reader.release())).await;
        assert_eq!((updated.unwrap(), released.unwrap(), refresh(0).await.unwrap()), (1, true, 2));
        let _lease = lease(0).await.unwrap();
        assert_eq!(read(a, 0).await.code(), Busy);
    });
}

#[test]
fn a_thousand_readers_that_ask_together_hold_together_and_keep_a_writer_out_to_the_last() {
    run(async {
        let (bucket, a, b) = two_nodes();
        let writer = write(b.clone(), 0).await.unwrap();
        // Requests take no time here, so the first is held up until all have asked.
        let slowly = async |request: Later<Caught>| {
            let request = request.await;
            sleep(1).await;
            request.pass();
        };
        let first = Box::pin(a.catch(("PUT", FOLDER)));
        let released = slowly(first).then(|()| sleep(1)).then(|()| writer.release());
        let (readers, _) = join(each((0..1_000).map(|_| read(a.clone(), 9))), released).await;
        let mut readers: Vec<_> = readers.into_iter().map(Result::unwrap).collect();
        assert!(elapsed_ms() < 200);
        sleep(1).await;
        assert_eq!(b.rw_lease("job").participants().await.unwrap().len(), 1_000);
        let last = readers.pop().unwrap();
        let first = Box::pin(a.catch(("GET", FOLDER)));
        let (released, ()) = join(each(readers.into_iter().map(ReadGuard::release)), slowly(first)).await;
        assert!(released.into_iter().all(Result::unwrap));
        assert!(a.count(EVERYTHING) <= 20, "{} requests", a.count(EVERYTHING));

        sleep(100_000).await;
        assert_eq!((write(b, 0).await.code(), last.release().await.unwrap()), (Busy, true));
        assert_eq!(bucket.keys(FOLDER), [""; 0]);
    });
}

#[test]
fn readers_who_share_a_record_share_its_renewals_and_its_loss() {
    run(async {
        let (_, a, b) = two_nodes();
        let writer = write(b.clone(), 0).await.unwrap();
        let (readers, _) =
            join(join_all((0..5).map(|_| read(a.clone(), 9))), sleep(1).then(|()| writer.release())).await;
        let before = a.count(("PUT", FOLDER));
        sleep(95_000).await;
        assert!(readers.iter().flatten().all(ReadGuard::held));
        assert_eq!(a.count(("PUT", FOLDER)) - before, 9);

        assert!(b.evict().await);
        for reader in readers {
            assert_eq!(reader.unwrap().interrupted().await.code(), Lost);
        }
    });
}

#[test]
fn callers_behind_their_own_clients_writer_are_in_the_queue_while_it_waits_for_readers() {
    for behind_a_writer in [false, true] {
        run(async {
            let (bucket, a, b) = two_nodes();
            let first = write(bucket.node("first"), 0).await.unwrap();
            let reader = spawn(read(a.clone(), 9));
            let first = if behind_a_writer { Some(first) } else { first.release().await.map(|_| None).unwrap() };
            sleep(1).await;
            let _writers = [0; 3].map(|_| spawn(write(b.clone(), 600)));
            sleep(1).await;
            drop(first);
            let _reader = reader.await.unwrap();
            sleep(5_000).await;
            assert_eq!(a.waiters("job").await.unwrap().len(), 3);
        });
    }
}

#[test]
fn a_readers_release_that_could_not_look_does_not_say_that_all_was_well() {
    run(async {
        let (_, a, b) = two_nodes();
        let reader = read(a.clone(), 0).await.unwrap();
        let _thief = b.rw_lease("job").steal(waiting(0)).await.unwrap();
        a.fail(("GET", FOLDER), 503);
        assert_eq!(reader.release().await.code(), Unavailable);
    });
}

#[test]
fn a_reader_waits_out_an_outage_once_the_store_has_answered() {
    run(async {
        let (_, a, _) = two_nodes();
        a.fail(("GET", RECORD), 503);
        let reader = spawn(read(a.clone(), 600));
        sleep(60_000).await;
        a.heal();
        assert!(reader.await.is_ok());
    });
}
