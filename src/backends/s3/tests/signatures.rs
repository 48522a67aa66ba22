//! What `aws-sigv4` is told to sign.

use super::*;
use crate::backends::http::{request, sigv4};

/// The put in AWS's "Signature Calculations for the Authorization Header", with its dummy key pair.
#[test]
fn the_example_from_aws_matches() {
    let mut put = request::new("PUT", "https://examplebucket.s3.amazonaws.com/test%24file.text".to_owned());
    put.body = b"Welcome to Amazon S3.".to_vec().into();
    put.add("date", DATE);
    put.add("x-amz-storage-class", "REDUCED_REDUNDANCY");
    let keys = Credentials::new("AKIAIOSFODNN7EXAMPLE", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY");
    sigv4::sign(&mut put, "s3", "us-east-1", &keys, DATE_MS).unwrap();
    let signature = "Signature=98ad721746da40c64f1a55b78f14c238d841ea1380cd77a1b5971af0ece108bd";
    assert!(header(&put, "authorization").unwrap().ends_with(signature));
}

#[test]
fn a_directory_bucket_is_signed_for_its_own_service() {
    let request = Rig::new(directory()).request("key", &GET);
    assert!(header(&request, "authorization").unwrap().contains("/us-east-1/s3express/aws4_request"));
}

#[test]
fn any_wall_clock_can_be_signed() {
    for (wall_ms, date) in [(0, "19700101T000000Z"), (u64::MAX, "99991231T235959Z")] {
        let rig = Rig { clock: Clock(wall_ms), ..Rig::new(aws()) };
        assert_eq!(header(&rig.request("key", &GET), "x-amz-date"), Some(date));
    }
}
