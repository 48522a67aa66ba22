//! What is not promised, shown to happen. The judge excuses these and nothing else.

use crate::{client, scripted, text_at};
use bucket_lease::{AcquireOptions, Change, CommitOptions};
use bucket_lease_sim::world::{self, Fate, Request, StoreModel, script, sleep};
use futures_util::future::{join, join3};

/// Adds to a counter after `delay_ms`.
async fn add(delay_ms: u64, amount: i64) {
    sleep(delay_ms).await;
    let change = |old: Option<bytes::Bytes>| async move {
        let old: i64 = old.map_or(0, |old| String::from_utf8_lossy(&old).parse().unwrap());
        Ok(Some((old + amount).to_string().into()))
    };
    client().objects().update("n", change, None).await.unwrap();
}

#[test]
fn a_late_publication_lands_on_a_key_that_is_absent_again() {
    scripted(StoreModel::minio(), async {
        let lease = client().acquire("a", AcquireOptions::new()).await.unwrap();
        script(|request| request.writes("k"), Fate::Duplicated(5_000));
        lease.commit([Change::put("k", "1")], CommitOptions::new()).await.unwrap();
        lease.commit([Change::retire("k")], CommitOptions::new()).await.unwrap();
        assert_eq!(text_at("k"), None);
        sleep(5_000).await;
        assert_eq!(text_at("k").unwrap(), "1");
    });
}

/// A third writer read the first 5 and wrote over the second, which cut the two writes between out of the chain.
#[test]
fn an_update_can_apply_twice_once_the_object_has_returned_to_the_same_bytes() {
    scripted(StoreModel::aws(), async {
        add(0, 5).await;
        script(|request| request.body == "6", Fate::ReplyLate(60_000));
        script(|request| request.body == "105", Fate::Late(1_000));
        join3(add(0, 1), add(0, 100), add(500, -1)).await;
        assert_eq!(text_at("n").unwrap(), "106");
    });
}

#[test]
fn a_create_that_another_program_deleted_looks_like_one_that_lost_a_race() {
    scripted(StoreModel::aws(), async {
        script(Request::is_put, Fate::ReplyLate(60_000));
        let others = async {
            sleep(500).await;
            assert_eq!(text_at("n").unwrap(), "1");
            world::write_directly("n", None);
            add(0, 100).await;
        };
        join(add(0, 1), others).await;
        assert_eq!(text_at("n").unwrap(), "101");
    });
}

/// The copy brings back the first bytes and the first chain, in which a rival's write then takes the update's place.
#[test]
fn an_update_is_redone_after_a_delete_and_a_late_copy_of_the_create_have_hidden_it() {
    scripted(StoreModel::aws(), async {
        script(|request| request.body == "5", Fate::Duplicated(1_000));
        add(0, 5).await;
        script(|request| request.body == "6", Fate::ReplyLate(60_000));
        let others = async {
            sleep(500).await;
            assert_eq!(text_at("n").unwrap(), "6");
            world::write_directly("n", None);
            add(1_000, 100).await;
        };
        join(add(0, 1), others).await;
        assert_eq!(text_at("n").unwrap(), "106");
    });
}

/// The rival read the same version, and MinIO accepts its `If-Match` once the key is gone.
#[test]
fn an_update_is_redone_after_a_delete_and_a_late_overwrite_have_hidden_it() {
    scripted(StoreModel::minio(), async {
        add(0, 5).await;
        script(|request| request.body == "6", Fate::ReplyLate(60_000));
        script(|request| request.body == "105", Fate::Late(1_000));
        let delete = async {
            sleep(500).await;
            assert_eq!(text_at("n").unwrap(), "6");
            world::write_directly("n", None);
        };
        join3(add(0, 1), add(0, 100), delete).await;
        assert_eq!(text_at("n").unwrap(), "106");
    });
}
