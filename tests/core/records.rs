//! What becomes of records that the library did not write itself.

use crate::world::*;
use bucket_lease::ErrorCode::{Corrupt, Lost};
use bucket_lease::{Error, EventKind, Kind, RefreshOptions, RevokeOptions};
use futures_util::TryStreamExt;
use std::future::ready;

#[test]
fn foreign_data_is_corrupt_to_every_call_and_is_left_untouched() {
    run(async {
        let (bucket, a, _) = two_nodes();
        a.take().await;
        let record = bucket.text(RECORD).unwrap();
        let altered = |from, to| record.replace(from, to).into_bytes();
        let bodies = [
            Vec::new(),
            b"{\"mine\":true}".to_vec(),
            b"\xff\xfe".to_vec(),
            b"[".repeat(100_000),
            [record.as_bytes(), &b" ".repeat(1 << 20)].concat(),
            record.as_bytes()[..record.len() - 1].to_vec(),
            br#"[2,"job",1,null,"w",null,false,false,1,{"state":"idle","attempt":0},null,[],null,null]"#.to_vec(),
            altered("\"format\":2", "\"format\":0"),
            altered("\"format\":2", "\"format\":3"),
            altered("\"name\":\"job\"", "\"name\":\"other\""),
            altered("\"token\":", "\"token\":-"),
            altered("\"pending\":null", "\"pending\":\"1-../../x\""),
        ];
        for body in bodies {
            bucket.put(RECORD, body.clone());
            let b = bucket.node("b");
            let codes = [
                b.acquire("job", for_seconds(1).wait(seconds(60))).await.code(),
                b.refresh("job", RefreshOptions::new(), |_| false, |_, _| ready(Ok::<_, Error>(1))).await.code(),
                b.inspect(Kind::Lease, "job").await.code(),
                b.revoke(Kind::Lease, "job", RevokeOptions::new()).await.code(),
                b.forget(Kind::Lease, "job").await.code(),
            ];
            assert_eq!(codes, [Corrupt; 5]);
            assert!(b.list(Kind::Lease, "").try_collect::<Vec<_>>().await.unwrap().is_empty());
            assert_eq!(b.machine().events, [EventKind::Warning]);
            assert_eq!(bucket.contents().objects[RECORD].body, body);
        }
    });
}

#[test]
fn a_newer_format_says_to_upgrade() {
    run(async {
        let (bucket, a, _) = two_nodes();
        bucket.put(RECORD, r#"{"token":{},"format":3}"#);
        let error = a.acquire("job", for_seconds(1)).await.unwrap_err();
        assert!(
            error.message().ends_with("has format 3, and this version of bucket-lease reads format 2. Upgrade it.")
        );
    });
}

#[test]
fn a_first_token_is_above_the_stores_whole_second_whatever_the_callers_clock_says() {
    run(async {
        let (_, a, _) = two_nodes();
        a.machine().wall_error_ms = -60_000;
        sleep(900).await;
        assert_eq!(a.take().await.token(), START_MS + 999);
    });
}

#[test]
fn a_deleted_record_fences_its_holder_and_tokens_still_rise() {
    run(async {
        let (bucket, a, b) = two_nodes();
        let first = a.take().await;
        sleep(5000).await;
        bucket.contents().objects.remove(RECORD);
        b.machine().wall_error_ms = -86_400_000;

        assert!(b.take().await.token() > first.token());
        assert_eq!(first.set_value(&1).await.code(), Lost);
    });
}
