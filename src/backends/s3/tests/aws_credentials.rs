//! Keys from the AWS SDK's providers.

use super::super::{AwsCredentials, CredentialsProvider};
use super::*;
use aws_credential_types::credential_fn::provide_credentials_fn;
use aws_credential_types::provider::error::CredentialsError;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, UNIX_EPOCH};

fn minutes(count: u64) -> Duration {
    Duration::from_secs(count * 60)
}

#[test]
fn keys_are_kept_until_they_are_about_to_expire_or_are_refused() {
    for (expiry, kept_until) in [(Some(60), 55), (Some(4), 2), (None, 15)] {
        let asked = AtomicU32::new(0);
        let keys = AwsCredentials::new(provide_credentials_fn(move || {
            let (id, expiry) = (asked.fetch_add(1, Relaxed).to_string(), expiry.map(|at| UNIX_EPOCH + minutes(at)));
            std::future::ready(Ok(aws_credential_types::Credentials::new(
                id,
                SECRET,
                Some(TOKEN.into()),
                expiry,
                "test",
            )))
        }));
        let at = |minute, refresh| keys.at(minutes(minute), refresh).now_or_never().unwrap().unwrap();
        let given = [at(0, false), at(0, true), at(kept_until - 1, false), at(kept_until, false)];
        assert_eq!(given[0].token.as_deref(), Some(TOKEN));
        assert_eq!(given.map(|keys| keys.id), ["0", "1", "1", "2"]);
    }
}

#[test]
fn a_providers_error_is_sorted_and_not_quoted() {
    let missing: fn(&'static str) -> CredentialsError = CredentialsError::not_loaded;
    for (make, code) in [(missing, ErrorCode::Invalid), (CredentialsError::provider_error, ErrorCode::Unavailable)] {
        let keys = AwsCredentials::new(provide_credentials_fn(move || std::future::ready(Err(make(SECRET)))));
        let error = keys.credentials(false).now_or_never().unwrap().unwrap_err();
        assert!(error.code() == code && !format!("{error:?}").contains(SECRET), "{error:?}");
    }
}
