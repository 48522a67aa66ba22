//! Settings as people paste them either work or are refused with the cause.

use super::super::Addressing::{Path, Virtual};
use super::*;
use crate::backends::http::credentials::from_variables;

const R2_HOST: &str = "0123456789abcdef0123456789abcdef.r2.cloudflarestorage.com";

fn at(endpoint: &str) -> S3 {
    S3::new("data").endpoint(endpoint)
}

#[test]
fn each_spelling_reaches_the_right_url() {
    let on_aws = "https://data.s3.eu-west-1.amazonaws.com/k";
    let by_path = "https://s3.eu-west-1.amazonaws.com/data/k";
    let zonal = "https://data--use1-az4--x-s3.s3express-use1-az4.us-east-1.amazonaws.com/k";
    for (settings, url) in [
        (aws(), on_aws),
        (S3::new(" s3://data/\n").region("eu-west-1\n"), on_aws),
        (at("https://data.s3.eu-west-1.amazonaws.com/"), on_aws),
        (aws().addressing(Path), by_path),
        (at("s3.eu-west-1.amazonaws.com"), by_path),
        (at("https://data.s3.eu-west-1.amazonaws.com").addressing(Path), by_path),
        (S3::new("a.b").region("eu-west-1"), "https://s3.eu-west-1.amazonaws.com/a.b/k"),
        (S3::new("a.b").endpoint("a.b.s3.amazonaws.com"), "https://s3.amazonaws.com/a.b/k"),
        (S3::new("Old_Name").region("us-east-1"), "https://s3.us-east-1.amazonaws.com/Old_Name/k"),
        (aws().region("cn-north-1"), "https://data.s3.cn-north-1.amazonaws.com.cn/k"),
        (aws().region("us-gov-west-1"), "https://data.s3.us-gov-west-1.amazonaws.com/k"),
        (directory(), zonal),
        (directory().endpoint("https://s3express-use1-az4.us-east-1.amazonaws.com"), zonal),
        (at("http://127.0.0.1:9000/\n"), "http://127.0.0.1:9000/data/k"),
        (at("http://127.0.0.1:9000/data/"), "http://127.0.0.1:9000/data/k"),
        (S3::new("127").endpoint("http://127.0.0.1"), "http://127.0.0.1/127/k"),
        (at("http://[::1]:09000"), "http://[::1]:9000/data/k"),
        (at("http://[::1]"), "http://[::1]/data/k"),
        (at("HTTPS://S3.Example.com:443"), "https://s3.example.com/data/k"),
        (at("http://localhost/cdn-cgi/local/r2/s3/"), "http://localhost/cdn-cgi/local/r2/s3/data/k"),
        (at("s3.example.com").addressing(Virtual), "https://data.s3.example.com/k"),
        (at("data.example.com").addressing(Virtual), "https://data.example.com/k"),
        (at("data.example.com").addressing(Path), "https://data.example.com/data/k"),
        (at("data.example.com/data"), "https://data.example.com/data/k"),
        (at(&format!("https://{R2_HOST}/data")), &format!("https://{R2_HOST}/data/k")),
        (at(&format!("data.{R2_HOST}")), &format!("https://data.{R2_HOST}/k")),
    ] {
        assert_eq!(Rig::new(settings).request("k", &GET).url, url);
    }
}

#[test]
fn an_endpoint_implies_a_region() {
    for (settings, region) in [
        (r2(), "auto"),
        (at("http://localhost:9000"), "us-east-1"),
        (at("http://localhost:3900").region("garage"), "garage"),
        (at("s3.dualstack.eu-west-2.amazonaws.com"), "eu-west-2"),
        (at("bucket.vpce-0a1b-2c3.s3.eu-west-2.vpce.amazonaws.com"), "eu-west-2"),
        (aws().region("EU-WEST-1"), "eu-west-1"),
        (r2().region("AUTO"), "auto"),
        (at("http://localhost:9000").region("Attic-1"), "Attic-1"),
        (at("s3express-use2-az1.us-east-2.amazonaws.com"), "us-east-2"),
    ] {
        let request = Rig::new(settings).request("k", &GET);
        assert_eq!(header(&request, "authorization").unwrap().split('/').nth(2), Some(region));
    }
}

#[test]
fn a_bad_setting_is_named() {
    let named = |bucket: &str| S3::new(bucket).region("us-east-1");
    for (settings, words) in [
        (S3::new("data"), "AWS region"),
        (aws().region("auto"), "endpoint of a store other than AWS"),
        (aws().region("EU (Ireland)"), "code such as"),
        (aws().region(""), "code such as"),
        (named(""), "name alone"),
        (named(".."), "name alone"),
        (named("s3://data/locks"), "a folder in the prefix"),
        (named("https://data.s3.amazonaws.com"), "URL goes in the endpoint"),
        (named(&"a".repeat(256)), "255"),
        (named("arn:aws:s3:us-east-1:123456789012:accesspoint/ap"), "not an ARN"),
        (named("arn:aws:s3::123456789012:accesspoint/abc.mrap"), "Multi-Region"),
        (named("abc.mrap"), "Multi-Region"),
        (named("ap-abc-s3alias"), "access point"),
        (at("abc.mrap.accesspoint.s3-global.amazonaws.com"), "Multi-Region"),
        (at("ap-123456789012.s3-accesspoint.us-east-1.amazonaws.com"), "access point"),
        (at("https://pub-0123.r2.dev"), "public address"),
        (at("http://data.s3-website-us-east-1.amazonaws.com").addressing(Path), "public address"),
        (at("other.s3.us-east-1.amazonaws.com"), "another bucket"),
        (at(&format!("other.{R2_HOST}")), "another bucket"),
        (at(&format!("{R2_HOST}/other")), "Remove the path"),
        (at("data.nyc3.digitaloceanspaces.com"), "set addressing"),
        (at("localhost:9000"), "http:// or https://"),
        (at("127.0.0.1"), "http:// or https://"),
        (at(""), "http or https URL"),
        (at("s3://data"), "http or https URL"),
        (at("http://127.1"), "http or https URL"),
        (at("http://host:99999"), "http or https URL"),
        (at("http://bücher.example"), "ASCII"),
        (at("http://host/a/../b"), "http or https URL"),
        (at("http://127.0.0.1").addressing(Virtual), "path addressing"),
        (named("a.b").addressing(Virtual), "path addressing"),
        (directory().addressing(Path), "virtual addressing"),
    ] {
        let shown = format!("{settings:?}");
        let error = invalid(settings);
        assert!(error.message().contains(words), "{shown}: {error}");
    }
}

#[test]
fn a_secret_in_a_bad_setting_is_not_repeated() {
    for settings in [
        at("https://user:hunter2@s3.example.com"),
        at("https://s3.example.com/?X-Amz-Signature=hunter2"),
        aws().region("hunter2/+"),
        aws().write_header("x-amz-server-side-encryption-customer-key", "hunter2"),
        aws().write_header("x-token", "hunter2\nmore"),
        aws().write_header("x-token: hunter2", ""),
    ] {
        assert!(!format!("{:?}", invalid(settings)).contains("hunter2"));
    }
}

#[test]
fn only_the_vendors_own_hosts_are_trusted() {
    for (settings, trusted, throttled) in [
        (aws(), true, false),
        (aws().region("cn-north-1"), true, false),
        (directory(), true, false),
        (at("s3-fips.dualstack.us-east-1.amazonaws.com"), true, false),
        (r2(), true, true),
        (at(&R2_HOST.replace(".r2", ".eu.r2")), true, true),
        (at("s3-1.us-east-1.elb.amazonaws.com"), false, false),
        (at("ec2-1-2-3-4.compute-1.amazonaws.com"), false, false),
        (at("s3.amazonaws.com.example.com"), false, false),
        (at("s3.notamazonaws.com"), false, false),
        (at("https://example.com/r2.cloudflarestorage.com"), false, false),
        (directory().endpoint("http://localhost:9000"), false, false),
    ] {
        let profile = Rig::new(settings).store.capabilities;
        assert_eq!((profile.trusted, profile.one_write_a_second), (trusted, throttled));
        assert_eq!(profile.conditional_copy, trusted.then_some(true));
    }
}

#[test]
fn write_headers_cannot_change_conditions_or_signing() {
    for name in [
        "If-Match",
        "if-none-match",
        "cf-copy-destination-if-match",
        "x-goog-if-generation-match",
        "authorization",
        "host",
        "content-length",
        "X-Amz-Date",
        "x-amz-content-sha256",
        "x-amz-security-token",
        "x-amz-copy-source-if-match",
        "x-amz-metadata-directive",
        "x-amz-meta-bucket-lease-id",
        "x-amz-checksum-sha256",
        "x-amz-write-offset-bytes",
        "x-a b",
        "",
    ] {
        assert!(invalid(aws().write_header(name, "1")).message().contains(&name.to_lowercase()));
    }
    assert!(invalid(aws().write_header("x-a", "1").write_header("X-A", "2")).message().contains("twice"));
    assert!(invalid(aws().write_header("x-a", "é")).message().contains("ASCII"));
    assert!(invalid((0..17).fold(aws(), |s3, n| s3.write_header(format!("x-{n}"), "1"))).message().contains("16"));
}

#[test]
fn pasted_keys_are_trimmed() {
    let pasted = Credentials::new(format!(" {KEY_ID}\n"), format!("{SECRET}\r\n")).session_token(format!("{TOKEN}\n"));
    let request = Rig::keeping_credentials(aws().credentials(pasted)).request("k", &GET);
    assert_eq!(request.headers, Rig::new(aws()).request("k", &GET).headers);

    let blank = Rig::keeping_credentials(aws().credentials(credentials().session_token("\n")));
    assert_eq!(header(&blank.request("k", &GET), "x-amz-security-token"), None);
}

#[test]
fn a_key_that_fits_no_header_is_refused_unsent_and_unshown() {
    for (credentials, part) in [
        (Credentials::new("hunter2\nid", SECRET), "access key id"),
        (Credentials::new("", SECRET), "access key id"),
        (Credentials::new(KEY_ID, "hunter2\nsecret"), "secret access key"),
        (Credentials::new(KEY_ID, " "), "secret access key"),
        (credentials().session_token("hunter2é"), "session token"),
    ] {
        assert_eq!(format!("{credentials:?}"), "Credentials { .. }");
        let outcome = Rig::keeping_credentials(aws().credentials(credentials)).call("k", &GET, &[]);
        assert_fault(&outcome, "INVALID", part);
        assert!(!message(&outcome).contains("hunter2"));
    }
}

#[test]
fn default_credentials_come_from_the_aws_variables() {
    let found = from_variables(&|name| Some(name.to_owned())).unwrap();
    assert_eq!((&*found.id, &*found.secret), ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"));
    assert_eq!(found.token.as_deref(), Some("AWS_SESSION_TOKEN"));
    let error = from_variables(&|_| None).unwrap_err();
    assert!(["Set AWS_ACCESS_KEY_ID", "AwsCredentials"].iter().all(|words| error.message().contains(words)));
}

#[test]
#[cfg(not(feature = "reqwest"))]
fn a_missing_transport_is_named() {
    assert!(aws().build().unwrap_err().message().contains("`reqwest` feature"));
}
