//! What S3 and DynamoDB share of AWS's naming and settings.

use super::endpoint::made_of;
use crate::base::error::{Error, Result};
use crate::base::setting::refuse_leftovers;

/// The domain of each partition, by how its regions start.
const DOMAINS: [(&str, &str); 3] = [("cn-", ".amazonaws.com.cn"), ("eusc-", ".amazonaws.eu"), ("", ".amazonaws.com")];

/// With its first dot.
pub(crate) fn domain(region: &str) -> &'static str {
    DOMAINS.iter().find(|(start, _)| region.starts_with(start)).map_or("", |(_, domain)| domain)
}

/// What comes before AWS's domain in `host`, if it ends with one.
pub(crate) fn under_domain(host: &str) -> Option<&str> {
    DOMAINS.iter().find_map(|(_, domain)| host.strip_suffix(domain))
}

pub(crate) fn is_region(text: &str) -> bool {
    text.contains('-')
        && text.bytes().last().is_some_and(|byte| byte.is_ascii_digit())
        && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}

/// A region of any store, without white space.
pub(crate) fn checked_region(text: &str) -> Result<&str> {
    refuse_leftovers("The region", text)?;
    let region = Some(text.trim_ascii()).filter(|region| region.len() <= 64 && made_of(region, b"-_"));
    region.ok_or_else(|| Error::invalid("The region must be a code such as eu-west-1."))
}
