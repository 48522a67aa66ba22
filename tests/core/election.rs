//! `elect` and `observe`.

use crate::world::*;
use bucket_lease::{ElectOptions, Error, ErrorCode, Event, Lease, LeaseState, RunError, TermEnd};
use futures_util::{FutureExt, TryStreamExt};
use std::cell::RefCell;
use std::future::{pending, ready};
use std::pin::pin;
use std::rc::Rc;
use std::sync::{Arc, Mutex};

type Log = Rc<RefCell<Vec<String>>>;

fn campaign(node: &Node, label: &'static str, log: &Log, for_ms: u64) -> Later<Result<(), RunError<(), Error>>> {
    let log = log.clone();
    let lead = move |lease: Lease| {
        let log = log.clone();
        async move {
            log.borrow_mut().push(format!("{label} leads"));
            let why = lease.interrupted().await;
            log.borrow_mut().push(format!("{label} {}", why.code()));
            Err(why)
        }
    };
    let options = ElectOptions::new().ttl(seconds(6)).info(label);
    Box::pin(spawn(owned!(node => node.elect("job", options, sleep(for_ms), lead))))
}

#[test]
fn a_cut_off_leader_is_told_before_its_successor_starts_and_may_lead_again() {
    run(async {
        let ((bucket, a, b), log) = (two_nodes(), Log::default());
        bucket.contents().gives_no_time = true;
        let (first, second) = (campaign(&a, "a", &log, 200_000), campaign(&b, "b", &log, 100_000));
        sleep(20_000).await;
        assert_eq!(b.status().await.holder.unwrap().info().unwrap(), Some("a".to_owned()));
        a.fail(EVERYTHING, 503);
        sleep(60_000).await;
        a.heal();

        second.await.unwrap();
        first.await.unwrap();
        assert_eq!(*log.borrow(), ["a leads", "a EXPIRED", "b leads", "b LOST", "a leads", "a LOST"]);
        assert_eq!(a.status().await.state, LeaseState::Free);
    });
}

#[test]
fn a_campaign_that_begins_in_an_outage_outlasts_it() {
    run(async {
        let ((_, a, _), log) = (two_nodes(), Log::default());
        a.fail(EVERYTHING, 503);
        let elected = campaign(&a, "a", &log, 120_000);
        sleep(100_000).await;
        a.heal();
        elected.await.unwrap();
        assert_eq!(*log.borrow(), ["a leads", "a LOST"]);
    });
}

#[test]
fn a_campaign_tells_a_store_that_refuses_writes_from_one_that_is_down() {
    let writes = ("PUT", "");
    let cases = [(writes, 507, "unwritable"), (writes, 429, "unwritable"), (EVERYTHING, 500, "outage")];
    for ((filter, status, expected), checks) in cases.into_iter().flat_map(|case| [(case, true), (case, false)]) {
        run(async move {
            let (heard, log) = (Arc::new(Mutex::new(Vec::new())), Log::default());
            let warnings = heard.clone();
            let listener = move |event: &Event<'_>| {
                heard.lock().unwrap().extend(event.topic.zip(event.message.map(str::to_owned)));
            };
            let a = Bucket::default().node_with(|builder| builder.check_store(checks).on_event(listener));
            a.fail(filter, status);
            let elected = campaign(&a, "a", &log, 60_000);
            sleep(40_000).await;
            a.heal();
            elected.await.unwrap();

            assert_eq!(*log.borrow(), ["a leads", "a LOST"]);
            let warnings = warnings.lock().unwrap();
            assert!(warnings.len() > 1, "it is repeated");
            let cause = if status == 429 { "limiting requests".to_owned() } else { status.to_string() };
            assert!(warnings.iter().all(|(topic, why)| *topic == expected && why.contains(&cause)), "{warnings:?}");
        });
    }
}

#[test]
fn a_follower_stops_at_once_and_leaves_the_leader_alone() {
    run(async {
        let ((_, a, b), log) = (two_nodes(), Log::default());
        let leader = a.take().await;
        campaign(&b, "b", &log, 5000).await.unwrap();
        assert_eq!((elapsed_ms(), log.borrow().len()), (5000, 0));
        leader.renew().await.unwrap();
    });
}

#[test]
fn a_leader_that_returns_campaigns_again_and_one_that_fails_resigns() {
    run(async {
        let (_, a, _) = two_nodes();
        let mut terms = [Ok(()), Err("mine")].into_iter();
        let outcome = a.elect("job", ElectOptions::new(), pending(), |_| ready(terms.next().unwrap())).await;

        assert!(matches!(outcome, Err(RunError::Job("mine"))));
        let ends: Vec<_> = a.status().await.history.iter().map(|term| term.end).collect();
        assert_eq!(ends, [TermEnd::Released, TermEnd::Failed]);
    });
}

#[test]
fn a_campaign_ends_on_an_error_that_waiting_cannot_cure() {
    run(async {
        let ((_, a, _), log) = (two_nodes(), Log::default());
        a.fail(EVERYTHING, 403);
        assert_eq!(campaign(&a, "a", &log, 60_000).await.code(), ErrorCode::Denied);
    });
}

#[test]
fn an_observer_hears_of_changes_but_not_of_renewals_or_outages() {
    run(async {
        let (_, a, b) = two_nodes();
        let script = spawn(owned!(a, b => async {
            sleep(1500).await;
            let lease = a.acquire("job", for_seconds(60)).await.unwrap();
            sleep(2000).await;
            lease.renew().await.unwrap();
            b.fail(EVERYTHING, 503);
            sleep(30_000).await;
            b.heal();
            sleep(5000).await;
            lease.set_value(&1).await.unwrap();
            sleep(70_000).await;
            lease.release().await.unwrap();
        }));
        let mut changes = pin!(b.observe("job", seconds(1)));
        assert!(changes.try_next().await.unwrap().unwrap().is_none());

        use LeaseState::{Expired, Free, Held};
        for expected in [(Held, None), (Held, Some(1)), (Expired, Some(1)), (Free, Some(1))] {
            let status = changes.try_next().await.unwrap().unwrap().unwrap();
            assert_eq!((status.state, status.value().unwrap()), expected);
        }
        assert!(script.now_or_never().is_some());
    });
}
