//! Large bodies on a slow link.

use crate::world::*;
use bucket_lease::{BoxFuture, Change, CommitOptions, Credentials, ErrorCode, HttpRequest, HttpResponse};
use bucket_lease::{Leases, S3, Transport};
use std::sync::Arc;

const MIB: usize = 1024 * 1024;
const TICK_MS: usize = 100;

/// A link that its transfers share evenly.
struct Wire<T> {
    far_end: T,
    /// In bytes per millisecond, by the time.
    rate: fn(u64) -> usize,
    /// The length of the body of every read.
    download: usize,
    /// Each transfer holds a clone.
    users: Arc<()>,
}

impl<T> Wire<T> {
    async fn carry(&self, mut bytes: usize, on_chunk: impl Fn(usize)) {
        let user = self.users.clone();
        while bytes > 0 {
            sleep(TICK_MS as u64).await;
            let chunk = bytes.min((self.rate)(elapsed_ms()) * TICK_MS / (Arc::strong_count(&user) - 1));
            on_chunk(chunk);
            bytes -= chunk;
        }
    }
}

impl<T: Transport> Transport for Wire<T> {
    fn send(&self, request: HttpRequest) -> BoxFuture<'_, bucket_lease::Result<HttpResponse>> {
        Box::pin(async move {
            match request.method {
                "GET" => self.carry(self.download, |chunk| request.report_received(chunk)).await,
                _ => self.carry(request.body().len(), drop).await,
            }
            self.far_end.send(request).await
        })
    }
}

fn wired(bucket: &Bucket, download: usize, rate: fn(u64) -> usize) -> Leases {
    let store = S3::new("bucket").endpoint("https://store.test").credentials(Credentials::new("id", "secret"));
    let wire = Wire { far_end: bucket.host(), rate, download, users: Arc::default() };
    Leases::builder(store.transport(wire).build().unwrap()).host(bucket.host()).build().unwrap()
}

#[test]
fn a_download_that_makes_progress_finishes_in_one_try() {
    // 20 Mbit/s, then 200 kbit/s.
    for (rate, takes_ms) in [((|_| 2_500) as fn(u64) -> usize, 8_400), (|_| 25, 838_900)] {
        run(async {
            let bucket = Bucket::default();
            bucket.put("big", "body");
            assert_eq!(wired(&bucket, 20 * MIB, rate).objects().read("big").await.unwrap().unwrap().body, "body");
            assert_eq!(elapsed_ms(), takes_ms);
        });
    }
}

#[test]
fn a_download_that_stalls_drips_or_never_ends_is_given_up() {
    let stalls: fn(u64) -> usize = |now| if now < 20_000 { 2_500 } else { 0 };
    for (rate, within_ms) in [(stalls, 32_000), (|_| 1, 11_000), (|_| 2_500, 70_000)] {
        run(async {
            let read = wired(&Bucket::default(), usize::MAX, rate).objects().read("big").await;
            assert_eq!(read.code(), ErrorCode::Unavailable);
            assert!(elapsed_ms() <= within_ms, "{}", elapsed_ms());
        });
    }
}

#[test]
fn uploads_that_share_a_link_finish() {
    run(async {
        // 10 Mbit/s.
        let bucket = Bucket::default();
        let lease = wired(&bucket, 0, |_| 1_250).acquire("job", for_seconds(100)).await.unwrap();
        let changes = (0..16).map(|n| Change::put(format!("site/{n}"), vec![n; 2 * MIB]));
        lease.commit(changes, CommitOptions::new()).await.unwrap();
        assert_eq!(bucket.keys("site/").len(), 16);
        assert!(elapsed_ms() < 30_000, "something was sent twice");
    });
}
