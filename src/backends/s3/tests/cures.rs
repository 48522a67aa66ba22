//! The refusals after which a request is changed and sent again, once.

use super::super::CredentialsProvider;
use super::*;

const HOUR_MS: u64 = 3_600_000;

#[test]
fn a_wrong_clock_is_corrected_and_the_correction_kept() {
    let in_body = error_document("RequestTimeTooSkewed", "<ServerTime>2013-05-24T00:00:00.250Z</ServerTime>");
    for refused in [refusal(403, "RequestTimeTooSkewed"), answer(403, &[], &in_body), refusal(400, "InvalidRequest")] {
        for wall_ms in [0, DATE_MS - HOUR_MS, DATE_MS + HOUR_MS] {
            let rig = Rig { clock: Clock(wall_ms), ..Rig::new(aws()) };
            rig.call("k", &put(matches()), &[refused.clone(), ok()]).unwrap();
            assert_eq!(header(&rig.sent(1), "x-amz-date"), Some("20130524T000000Z"));
            assert_eq!(rig.store.quirks.get().signing_skew_ms, DATE_MS as i64 - wall_ms as i64);
            assert_eq!(header(&rig.request("k", &GET), "x-amz-date"), Some("20130524T000000Z"));
        }
    }
}

#[test]
fn a_correction_is_dropped_once_the_clock_is_set() {
    let rig = Rig::new(aws());
    rig.store.quirks.learn(|quirks| quirks.signing_skew_ms = HOUR_MS as i64);
    rig.call("k", &GET, &[refusal(403, "RequestTimeTooSkewed"), ok()]).unwrap();
    assert_eq!(rig.store.quirks.get().signing_skew_ms, 0);
}

#[test]
fn a_skew_that_cannot_be_cured_names_the_clock() {
    let skewed = refusal(403, "RequestTimeTooSkewed");
    assert_fault(&Rig::new(aws()).call("k", &GET, &[skewed.clone(), skewed]), "transient", "clock");
    let timeless = answer(403, &[], &error_document("RequestTimeTooSkewed", ""));
    assert_fault(&on_aws(&GET, timeless), "transient", "clock");
}

#[test]
fn a_write_that_may_have_landed_is_never_resent() {
    let rig = Rig { clock: Clock(0), ..Rig::new(aws()) };
    for code in ["InternalError", "RequestTimeTooSkewed", "ExpiredToken", "MissingContentMD5"] {
        assert_eq!(kind(&rig.call("k", &put(matches()), &[refusal(500, code)])), "transient");
    }
}

/// Names each key for how it was asked for.
struct Rotating(Mutex<u32>);

impl CredentialsProvider for Rotating {
    fn credentials(&self, refresh: bool) -> BoxFuture<'_, Result<Credentials, Error>> {
        let mut count = self.0.lock().unwrap();
        *count += 1;
        Box::pin(std::future::ready(Ok(credentials().session_token(format!("{count}-{refresh}")))))
    }
}

#[test]
fn credentials_are_asked_for_each_time_and_refreshed_once() {
    let rig = Rig::keeping_credentials(aws().credentials(Rotating(Mutex::new(0))));
    let expired = refusal(400, "ExpiredToken");
    rig.call("k", &GET, &[expired.clone(), refusal(403, "RequestTimeTooSkewed"), ok()]).unwrap();
    for (index, token) in ["1-false", "2-true", "3-false"].into_iter().enumerate() {
        assert_eq!(header(&rig.sent(index), "x-amz-security-token"), Some(token));
    }
    assert_fault(&rig.call("k", &GET, &[expired.clone(), expired]), "DENIED", "token has expired");
}

#[test]
fn only_an_unavailable_provider_is_worth_another_try() {
    struct Failing(ErrorCode);
    impl CredentialsProvider for Failing {
        fn credentials(&self, _: bool) -> BoxFuture<'_, Result<Credentials, Error>> {
            Box::pin(std::future::ready(Err(Error::new(self.0, "no keys"))))
        }
    }
    for (code, expected) in [(ErrorCode::Unavailable, "transient"), (ErrorCode::Denied, "DENIED")] {
        let rig = Rig::keeping_credentials(aws().credentials(Failing(code)));
        assert_fault(&rig.call("k", &GET, &[]), expected, "no keys");
    }
}

#[test]
fn object_lock_gets_a_checksum_from_then_on() {
    let by_message = error_document("InvalidRequest", "<Message>Content-MD5 or a checksum is required</Message>");
    for refused in [answer(400, &[], &by_message), refusal(400, "MissingContentMD5")] {
        let rig = Rig::new(aws());
        rig.call("k", &put(matches()), &[refused.clone(), ok()]).unwrap();
        assert_eq!(header(&rig.sent(0), "x-amz-checksum-sha256"), None);
        for request in [rig.sent(1), rig.request("k", &put(matches()))] {
            assert_eq!(header(&request, "x-amz-checksum-sha256"), Some("ungWv48Bz+pBQUDeXa4iI7ADYaOWF3qctBD/YfIAFa0="));
        }
        assert_eq!(header(&rig.request("k", &copy()), "x-amz-checksum-sha256"), None);
        assert_eq!(kind(&rig.call("k", &put(matches()), &[refused])), "MISCONFIGURED");
    }
}
