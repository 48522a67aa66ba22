//! The promises across a record's removal, for processes that slept through it.

use crate::cleanup::sweep;
use crate::lifetimes::{count, retaining};
use crate::world::*;
use bucket_lease::ErrorCode::{Lost, OutcomeUnknown};
use bucket_lease::{HttpResponse, Kind, Leases, LockOptions, UpdateOptions};

const ASLEEP_MS: u64 = HOUR_MS + MINUTE_MS;

/// While `sleeper` is paused, `other` takes the value and sweeps the record away.
async fn remove_behind(bucket: &Bucket, sleeper: &Node, other: &Node) {
    take_value(other).await;
    sleeper.pause(bucket, ASLEEP_MS);
    assert_eq!(sweep(other).await, 1);
}

async fn take_value(node: &Node) {
    assert_eq!(Leases::take(node, "job", UpdateOptions::new()).await.unwrap(), Some(1));
}

#[test]
fn a_write_that_is_settled_after_its_record_has_gone_is_unknown() {
    run(async {
        let (bucket, a, b) = two_nodes();
        let (write, counted) = a.stop_at(RECORD_WRITE, count(a.clone(), UpdateOptions::new())).await;
        write.land();
        remove_behind(&bucket, &a, &b).await;
        b.take().await.release().await.unwrap();
        write.answer(503);
        assert_eq!((counted.await.code(), a.count(RECORD_WRITE)), (OutcomeUnknown, 1));
    });
}

#[test]
fn a_write_is_not_sent_again_after_half_an_hour() {
    run(async {
        let (bucket, a, b) = two_nodes();
        let (write, counted) = a.stop_at(RECORD_WRITE, count(a.clone(), UpdateOptions::new())).await;
        write.answer(503);
        // It has found no record, and backs off.
        sleep(1).await;
        write.land();
        remove_behind(&bucket, &a, &b).await;
        assert_eq!((counted.await.code(), bucket.text(RECORD)), (OutcomeUnknown, None));
    });
}

#[test]
fn a_write_is_not_signed_again_after_a_long_pause() {
    run(async {
        let (bucket, a, b) = two_nodes();
        let (write, counted) = a.stop_at(RECORD_WRITE, count(a.clone(), UpdateOptions::new())).await;
        write.land();
        remove_behind(&bucket, &a, &b).await;
        // The answer to a copy that a proxy sent late.
        let refusal = "<Error><Code>RequestTimeTooSkewed</Code><ServerTime>2027-01-15T09:01:00Z</ServerTime></Error>";
        write.deliver(HttpResponse::new(403, Vec::new(), refusal));
        assert_eq!((counted.await.code(), bucket.text(RECORD)), (OutcomeUnknown, None));
    });
}

#[test]
fn a_holder_that_slept_does_not_revive_a_removed_record() {
    run(async {
        let (bucket, _, b) = two_nodes();
        bucket.contents().revives = true;
        let a = retaining(&bucket);
        let lease = a.take().await;
        b.evict().await;
        // By its own slow clock, the retention is not over.
        a.pause(&bucket, DAY_MS - MINUTE_MS);
        bucket.contents().objects.remove(RECORD);
        assert_eq!(lease.set_value(&1).await.code(), Lost);
        assert_eq!(bucket.text(RECORD), None);
    });
}

#[test]
fn a_caller_that_slept_on_a_read_does_not_revive_a_removed_record() {
    run(async {
        let (bucket, a, b) = two_nodes();
        bucket.contents().revives = true;
        count(b.clone(), UpdateOptions::new()).await.unwrap();
        let (read, counted) = a.stop_at(RECORD_READ, count(a.clone(), UpdateOptions::new())).await;
        let reply = read.land();
        take_value(&b).await;
        a.pause(&bucket, DAY_MS);
        bucket.contents().objects.remove(RECORD);
        read.deliver(reply);
        assert_eq!(counted.await.unwrap(), 1);
    });
}

#[test]
fn an_acquisition_that_slept_on_an_absence_takes_its_token_from_a_new_read() {
    run(async {
        let (bucket, a, _) = two_nodes();
        let (read, lease) = a.stop_at(RECORD_READ, owned!(a => a.take())).await;
        let reply = read.land();
        a.pause(&bucket, ASLEEP_MS);
        read.deliver(reply);
        assert!(lease.await.token() > START_MS + ASLEEP_MS);
        assert_eq!(a.count(RECORD_WRITE), 1);
    });
}

#[test]
fn a_caller_that_slept_on_an_absence_sends_no_create_that_could_land_after_a_removal() {
    run(async {
        let (bucket, a, b) = two_nodes();
        let (read, counted) = a.stop_at(RECORD_READ, count(a.clone(), UpdateOptions::new())).await;
        let reply = read.land();
        b.take().await.release().await.unwrap();
        a.pause(&bucket, ASLEEP_MS);
        let first = a.catch(RECORD_WRITE);
        read.deliver(reply);
        let first = first.await;
        let answer = first.land();
        // A create is refused by the old record. That then goes, and a second copy of the create lands.
        let second = a.catch(RECORD_WRITE);
        first.deliver(answer);
        drop(spawn(async move {
            let second = second.await;
            sweep(&b).await;
            first.land();
            second.pass();
        }));
        assert_eq!((counted.await.unwrap(), &bucket.json(RECORD)["value"]), (1, &1.into()));
    });
}

#[test]
fn a_release_that_landed_is_true_however_late_its_reply() {
    run(async {
        let bucket = Bucket::default();
        let a = retaining(&bucket);
        let lease = a.take().await;
        let (write, released) = a.stop_at(RECORD_WRITE, owned!(lease => lease.release())).await;
        let reply = write.land();
        a.pause(&bucket, 2 * DAY_MS);
        write.deliver(reply);
        assert!(released.await.unwrap());
    });
}

#[test]
fn a_first_token_that_was_written_late_is_not_handed_out() {
    run(async {
        let (bucket, a, b) = two_nodes();
        let (read, lease) = a.stop_at(RECORD_READ, owned!(a => a.take())).await;
        let reply = read.land();
        let earlier = b.take().await;
        earlier.release().await.unwrap();
        a.pause(&bucket, ASLEEP_MS);
        assert_eq!(sweep(&b).await, 1);
        read.deliver(reply);
        assert!(lease.await.token() > earlier.token() + HOUR_MS);
    });
}

#[test]
fn a_wall_clock_that_jumps_does_not_send_tokens_into_the_future() {
    run(async {
        let (_, a, _) = two_nodes();
        let (write, lease) = a.stop_at(RECORD_WRITE, owned!(a => a.take())).await;
        a.machine().wall_error_ms = 9 * DAY_MS as i64;
        write.pass();
        assert!(lease.await.token() < START_MS + MINUTE_MS);
    });
}

#[test]
fn a_late_record_with_the_same_token_does_not_pass_for_a_release() {
    run(async {
        let (bucket, a, b) = two_nodes();
        let c = bucket.node("c");
        let (read, counted) = c.stop_at(RECORD_READ, count(c.clone(), UpdateOptions::new())).await;
        let reply = read.land();
        let lease = a.take().await;
        b.evict().await;
        b.take().await.release().await.unwrap();
        a.pause(&bucket, ASLEEP_MS);
        assert_eq!(sweep(&b).await, 1);
        read.deliver(reply);
        counted.await.unwrap();
        assert_eq!(b.status().await.token, lease.token());
        assert_eq!(lease.release_with(&7).await.code(), Lost);
    });
}

#[test]
fn a_reply_from_before_a_removal_does_not_outweigh_a_read_after_it() {
    run(async {
        let (bucket, a, b) = two_nodes();
        let (write, counted) = a.stop_at(RECORD_WRITE, count(a.clone(), UpdateOptions::new())).await;
        let written = write.land();
        remove_behind(&bucket, &a, &b).await;
        let (read, status) = a.stop_at(RECORD_READ, owned!(a => a.inspect(Kind::Lease, "job"))).await;
        write.deliver(written);
        assert_eq!(counted.await.unwrap(), 1);
        read.pass();
        assert!(status.await.unwrap().is_none());
    });
}

#[test]
fn a_reader_writes_an_old_flag_again_so_that_a_sweep_cannot_take_it() {
    run(async {
        let (_, a, b) = two_nodes();
        let lock = a.rw_lease("job");
        lock.read(LockOptions::new()).await.unwrap().release().await.unwrap();
        sleep(ASLEEP_MS).await;
        let (delete, swept) = b.stop_at(("DELETE", RECORD), owned!(b => sweep(&b))).await;
        let _guard = lock.read(LockOptions::new()).await.unwrap();
        delete.pass();
        assert_eq!(swept.await, 0);
        assert!(b.try_take().await.is_none());
    });
}

#[test]
fn a_probe_that_a_lifecycle_rule_removes_does_not_condemn_the_store() {
    run(async {
        let (bucket, a, b) = two_nodes();
        bucket.contents().revives = true;
        b.take().await.release().await.unwrap();
        let (probe, lease) = a.stop_at(("PUT", "bucket-lease/check"), owned!(a => a.take())).await;
        let refusal = probe.land();
        bucket.contents().objects.remove("bucket-lease/check.json");
        let second = a.catch(("PUT", "bucket-lease/check"));
        probe.deliver(refusal);
        // This one brings it back, and it goes again during a pause.
        let second = second.await;
        let written = second.land();
        a.pause(&bucket, ASLEEP_MS);
        bucket.contents().objects.remove("bucket-lease/check.json");
        second.deliver(written);
        assert!(lease.await.held());
    });
}

#[test]
fn a_clock_correction_that_a_pause_has_outdated_is_not_taken_for_bad_credentials() {
    run(async {
        let (_, a, _) = two_nodes();
        let refusal = |time: &str| {
            let date = ("date".to_owned(), format!("Fri, 15 Jan 2027 {time} GMT"));
            HttpResponse::new(403, vec![date], "<Error><Code>AccessDenied</Code></Error>")
        };
        let (first, status) = a.stop_at(RECORD_READ, owned!(a => a.inspect(Kind::Lease, "job"))).await;
        let second = a.catch(RECORD_READ);
        first.deliver(refusal("05:00:00"));
        second.await.deliver(refusal("08:00:00"));
        assert!(status.await.unwrap().is_none());
    });
}
