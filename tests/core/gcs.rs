//! Google Cloud Storage: its settings, signature and conditions.

use crate::scripted::*;
use bucket_lease::ErrorCode::{Denied, Invalid, Misconfigured};
use bucket_lease::{AcquireOptions, Credentials, Gcs, Kind, Leases, ObjectHeaders, S3};
use futures_util::TryStreamExt;
use std::time::Duration;

fn keys() -> Credentials {
    Credentials::new("GOOG1EXAMPLE", "example/secret+key")
}

fn client() -> (Server, Leases) {
    let server = Server::default();
    (server.clone(), server.client(Gcs::new("data").credentials(keys()).transport(server.clone()).build()))
}

fn written(generation: &str) -> Answer {
    answer(200, &[DATE, ("etag", "\"md5\""), ("x-goog-generation", generation)], "")
}

/// The signatures are those that curl 7.88 made of the same requests, with `--aws-sigv4 goog:goog:auto:storage`.
#[test]
fn signatures_match_curls() {
    let expected = |signed: &str, signature: &str| {
        let scope = "GOOG1EXAMPLE/20130524/auto/storage/goog4_request";
        Some(format!("GOOG4-HMAC-SHA256 Credential={scope}, SignedHeaders={signed}, Signature={signature}"))
    };
    let (server, leases) = client();
    let empty = answer(200, &[], "<ListBucketResult><IsTruncated>false</IsTruncated></ListBucketResult>");
    server.play(&[empty], leases.list(Kind::Lease, "").try_collect::<Vec<_>>()).unwrap();
    let signature = "d60a5de24604fc8cf47f0f0cf6c9e8c51e494e63a79ecf8765e70a288fcba818";
    assert_eq!(server.header(0, "authorization"), expected("host;x-goog-content-sha256;x-goog-date", signature));

    let (server, leases) = client();
    let headers = ObjectHeaders::new().content_type("text/plain").metadata("note", "two  spaces");
    server.play(&[written("7")], leases.objects().create("a b/é+", "abc", headers)).unwrap();
    assert_eq!(server.header(0, "x-goog-meta-bucket-lease-writes").unwrap(), "1.c000000000001.1.000000000001");
    let signed = "content-type;host;x-goog-content-sha256;x-goog-date;x-goog-if-generation-match;\
                  x-goog-meta-bucket-lease-unset;x-goog-meta-bucket-lease-writes;x-goog-meta-note";
    assert_eq!(
        server.header(0, "authorization"),
        expected(signed, "b0bdaf14e8d78392cc5802100b39314ead8ac6ba9d43b6f010836fc28cc6412a")
    );
}

#[test]
fn writes_are_conditional_on_the_generation() {
    let (server, leases) = client();
    let lease = server.play(&[refusal(404, "NoSuchKey"), written("7")], leases.acquire("a", unrenewed())).unwrap();
    assert_eq!(server.header(1, "x-goog-if-generation-match").unwrap(), "0");
    server.play(&[written("8")], lease.release()).unwrap();
    assert_eq!(server.header(0, "x-goog-if-generation-match").unwrap(), "7");
    assert_eq!(server.header(0, "if-match"), None);
}

#[test]
fn no_two_reads_have_the_same_url() {
    let (server, leases) = client();
    let read = || {
        server.play(&[refusal(404, "NoSuchKey")], leases.objects().read("k")).unwrap();
        server.sent(0).url
    };
    assert_ne!(read(), read());
}

#[test]
fn an_etag_is_no_version() {
    let (server, leases) = client();
    let read = server.play(&[answer(200, &[("etag", "\"md5\"")], "1")], leases.objects().read("k"));
    assert_fails(read, Misconfigured, "no usable x-goog-generation");
}

#[test]
fn a_retention_policy_and_too_short_a_ttl_are_named() {
    let (server, leases) = client();
    let answers = [refusal(404, "NoSuchKey"), refusal(403, "RetentionPolicyNotMet")];
    assert_fails(server.play(&answers, leases.acquire("a", unrenewed())), Denied, "bucket lock covers");
    let short = AcquireOptions::new().ttl(Duration::from_secs(2));
    assert_fails(server.play(&[], leases.acquire("a", short)), Invalid, "one write a second");
}

#[test]
fn each_spelling_reaches_the_same_key() {
    let endpoints =
        ["storage.googleapis.com", " https://Storage.googleapis.com/data/\n", "https://data.storage.googleapis.com"];
    for settings in endpoints.map(|it| Gcs::new("data").endpoint(it)).into_iter().chain([Gcs::new(" gs://data/")]) {
        let server = Server::default();
        let leases = server.client(settings.token("Bearer ya29.a-b\n".to_owned()).transport(server.clone()).build());
        server.play(&[refusal(404, "NoSuchKey")], leases.objects().read("k")).unwrap();
        assert_eq!(server.sent(0).url.split_once('?').unwrap().0, "https://storage.googleapis.com/data/k");
        assert_eq!(server.header(0, "authorization").unwrap(), "Bearer ya29.a-b");
    }
}

#[test]
fn a_bad_setting_is_named() {
    let at = |endpoint| Gcs::new("data").endpoint(endpoint).credentials(keys());
    for (settings, words) in [
        (Gcs::new("data"), "either credentials"),
        (Gcs::new("data").credentials(keys()).token("t".to_owned()), "either credentials"),
        (Gcs::new("gs://data/folder").credentials(keys()), "a name alone"),
        (at("https://storage.googleapis.com/storage/v1"), "XML API"),
        (at("https://other.storage.googleapis.com"), "no other bucket"),
        (at("https://storage.cloud.google.com/data"), "XML API"),
    ] {
        assert_fails(settings.transport(Server::default()).build(), Invalid, words);
    }
}

#[test]
fn s3_pointed_at_google_or_azure_says_what_to_use() {
    for (settings, words) in [
        (S3::new("data").endpoint("https://storage.googleapis.com"), "gcs()"),
        (S3::new("data").endpoint("https://storage.europe-west3.rep.googleapis.com"), "gcs()"),
        (S3::new("gs://data").region("eu-west-1"), "gcs()"),
        (S3::new("data").endpoint("https://account.blob.core.windows.net"), "azure()"),
    ] {
        assert_fails(settings.credentials(keys()).transport(Server::default()).build(), Invalid, words);
    }
}
