//! Plain objects whose replies are lost.

use crate::world::*;
use bucket_lease::ErrorCode::{Denied, Exists, Invalid, OutcomeUnknown};
use bucket_lease::{Error, Kind, ObjectHeaders};
use bytes::Bytes;
use std::future::ready;

const WRITE: Filter = ("PUT", "log");

fn append(node: &Node, text: &'static str) -> Later<Result<Option<String>, Error>> {
    let change =
        move |old: Option<Bytes>| ready(Ok(Some([&old.unwrap_or_default()[..], text.as_bytes()].concat().into())));
    Box::pin(owned!(node => node.objects().update("log", change, None)))
}

#[test]
fn an_update_applies_once_whether_or_not_it_landed_before_a_rivals() {
    for (landed, status, expected) in [(true, 500, "0ab"), (true, 412, "0ab"), (false, 500, "0ba")] {
        run(async {
            let (bucket, a, b) = two_nodes();
            bucket.put("log", "0");
            let (write, updated) = a.stop_at(WRITE, append(&a, "a")).await;
            if landed {
                write.land();
            }
            append(&b, "b").await.unwrap();
            write.answer(status);

            updated.await.unwrap();
            assert_eq!(bucket.text("log").unwrap(), expected);
        });
    }
}

#[test]
fn an_outside_write_leaves_an_unsettled_update_unknown() {
    for chain_restarts in [false, true] {
        run(async {
            let (bucket, a, b) = two_nodes();
            append(&a, "0").await.unwrap();
            let (write, updated) = a.stop_at(WRITE, append(&a, "a")).await;
            write.land();
            bucket.put("log", "0a-outside");
            if chain_restarts {
                append(&b, "b").await.unwrap();
            }
            write.answer(500);

            assert_eq!(updated.await.code(), OutcomeUnknown);
            assert!(!bucket.text("log").unwrap().ends_with('a'));
        });
    }
}

#[test]
fn an_update_that_has_left_the_chain_is_unknown() {
    run(async {
        let (_, a, b) = two_nodes();
        append(&a, "0").await.unwrap();
        let (write, updated) = a.stop_at(WRITE, append(&a, "a")).await;
        write.land();
        for _ in 0..60 {
            append(&b, "b").await.unwrap();
        }
        write.answer(500);
        assert_eq!(updated.await.code(), OutcomeUnknown);
    });
}

#[test]
fn a_create_knows_its_own_write_from_a_rivals_with_the_same_bytes() {
    for landed in [true, false] {
        run(async {
            let (_, a, b) = two_nodes();
            let create = |node: &Node| owned!(node => node.objects().create("log", "same", ObjectHeaders::new()));
            let (write, mine) = a.stop_at(WRITE, create(&a)).await;
            if landed {
                write.land();
            }
            let rivals = create(&b).await;
            write.answer(500);

            let (winner, loser) = if landed { (mine.await, rivals) } else { (rivals, mine.await) };
            winner.unwrap();
            assert_eq!(loser.code(), Exists);
        });
    }
}

#[test]
fn an_object_with_metadata_that_a_read_cannot_show_is_not_written_over() {
    run(async {
        let (bucket, a, _) = two_nodes();
        bucket.contents().put("log", "0".into(), vec![("x-amz-missing-meta".into(), "1".into())]);
        assert_eq!((append(&a, "a").await.code(), bucket.text("log").unwrap()), (Invalid, "0".into()));
    });
}

#[test]
fn an_object_whose_tags_may_not_be_read_is_not_written_over() {
    run(async {
        let (bucket, a, _) = two_nodes();
        bucket.contents().put("log", "0".into(), vec![("x-amz-tagging-count".into(), "1".into())]);
        a.fail(("GET", "log?tagging"), 403);
        assert_eq!((append(&a, "a").await.code(), bucket.text("log").unwrap()), (Denied, "0".into()));
    });
}

#[test]
fn forget_deletes_the_objects_of_its_own_keys_responses_and_of_no_later_run() {
    run(async {
        let (bucket, a, _) = two_nodes();
        let name = "bucket-lease.http.k";
        a.once(name, bucket_lease::OnceOptions::new(), |_| ready(Ok::<_, Error>(1))).await.unwrap();
        let token = a.inspect(Kind::Once, name).await.unwrap().unwrap().token;
        let key = |rest: &str| format!("bucket-lease/once/{name}.{rest}");
        let spared = [key(&format!("{}.body", token + 1)), key("5.7.body"), key("json")];
        for key in [&key(&format!("{token}.body")), &key("5.body"), &spared[0], &spared[1]] {
            bucket.put(key, "response");
        }
        a.fail(("DELETE", ""), 403);
        assert_eq!(a.forget(Kind::Once, name).await.code(), Denied);
        a.heal();
        assert!(a.forget(Kind::Once, name).await.unwrap());
        assert_eq!(bucket.keys("bucket-lease/once/"), spared);
    });
}

#[cfg(all(feature = "azure", feature = "dynamodb", feature = "gcs"))]
#[test]
fn a_metadata_name_that_the_store_would_alter_is_refused() {
    use crate::scripted::{Server, answer, assert_fails, refusal, unrenewed};
    use bucket_lease::{Change, CommitOptions, Credentials, Leases, S3};
    let server = Server::default();
    let store = S3::new("data").endpoint("https://ceph.example").credentials(Credentials::new("id", "secret"));
    let store = store.transport(server.clone()).build().unwrap();
    let leases = Leases::builder(store).host(server.clone()).check_store(false).timeout(seconds(600)).build().unwrap();
    let (headers, written) = (ObjectHeaders::new().metadata("a_b", "1"), answer(200, &[("etag", "\"1\"")], ""));
    let probe = [written.clone(), answer(200, &[("etag", "\"1\""), ("x-amz-meta-a-b", "1")], ""), answer(204, &[], "")];
    assert_fails(server.play(&probe, leases.objects().create("k", "1", headers.clone())), Invalid, "turns _ into -");
    let lease = server.play(&[refusal(404, "NoSuchKey"), written], leases.acquire("a", unrenewed())).unwrap();
    let commit = lease.commit([Change::put("k", "1").headers(headers)], CommitOptions::new());
    assert_fails(server.play(&[], commit), Invalid, "\"a_b\"");
}
