//! From a bucket, region and endpoint as people paste them to the URL that requests go to.
//!
//! Two spellings of one bucket must reach the same keys or be refused, or their users would not exclude each other.
//! No message repeats a setting: a pasted URL can hold a secret.

use super::vendor::{self, Vendor};
use crate::backends::http::aws;
use crate::backends::http::endpoint::{Endpoint, bare_name, made_of};
use crate::base::error::{Error, Result};

/// Where the bucket's name goes in a URL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "js", derive(serde::Deserialize, tsify::Tsify), serde(rename_all = "lowercase"))]
pub enum Addressing {
    /// `https://host/bucket/key`.
    Path,
    /// `https://bucket.host/key`.
    Virtual,
}

pub(super) struct Address {
    pub(super) bucket: String,
    pub(super) region: String,
    /// The bucket's URL, with no final slash, in the form that a URL parser leaves unchanged.
    pub(super) url: String,
    pub(super) bucket_in_path: bool,
    pub(super) vendor: Vendor,
    /// An AWS directory bucket.
    pub(super) directory: bool,
    pub(super) has_path: bool,
}

impl Address {
    pub(super) fn new(
        bucket: &str,
        region: Option<&str>,
        endpoint: Option<&str>,
        addressing: Option<Addressing>,
    ) -> Result<Self> {
        let bucket = bucket_name(bucket)?;
        let region = region.map(aws::checked_region).transpose()?;
        let zone = vendor::directory_zone(bucket);
        let custom = endpoint.is_some();
        let mut endpoint = match endpoint {
            Some(text) => Endpoint::parse(text)?,
            None => aws_endpoint(region.map(str::to_ascii_lowercase).as_deref(), zone)?,
        };
        let pasted_in_host = custom && drop_bucket(&mut endpoint, bucket, addressing)?;
        let vendor = Vendor::of(&endpoint.host);
        if let Some(problem) = vendor::unusable_host(&endpoint.host) {
            return Err(Error::invalid(problem));
        }
        if vendor != Vendor::Other && !endpoint.path.is_empty() {
            return Err(Error::invalid("The endpoint has a path that is not the bucket's name. Remove the path."));
        }

        // A certificate's wildcard covers one label, so a dotted name cannot go in a secure host name.
        let fits_host = made_of(bucket, if endpoint.secure { b"-" } else { b"-." })
            && !bucket.bytes().any(|byte| byte.is_ascii_uppercase())
            && !endpoint.is_ip_address();
        let zonal = zone.is_some() && vendor == Vendor::Aws;
        let in_host = match addressing {
            None => fits_host && (!custom || pasted_in_host || zonal),
            Some(addressing) => addressing == Addressing::Virtual,
        };
        if in_host && !fits_host {
            return Err(Error::invalid(
                "Virtual addressing needs a host name, and a bucket name of lower-case letters, digits and hyphens. \
                 Use path addressing.",
            ));
        }
        if zonal && !in_host {
            return Err(Error::invalid("A directory bucket needs virtual addressing."));
        }

        let Endpoint { host, path, .. } = &endpoint;
        // Supabase serves its API at this path, whatever a bucket is called.
        let names_bucket = path != "/storage/v1/s3" && path.split('/').any(|segment| segment == bucket);
        if names_bucket || in_host && !path.is_empty() {
            return Err(Error::invalid(
                "The endpoint's path goes on past the bucket's name, so its leases would be apart from those of callers \
                 who leave that path out. End the endpoint before the bucket, and put a folder in the prefix.",
            ));
        }
        let url = match in_host {
            true => endpoint.url().replacen("://", &["://", bucket, "."].concat(), 1),
            false => [&endpoint.url(), "/", bucket].concat(),
        };
        let mut region = region.unwrap_or_else(|| vendor.default_region(host)).to_owned();
        // A self-hosted store's region is whatever it was given, capitals and all.
        if vendor != Vendor::Other || vendor::vpc_region(host).is_some() {
            region.make_ascii_lowercase();
        }
        Ok(Self {
            bucket: bucket.to_owned(),
            region,
            url,
            bucket_in_path: !in_host,
            vendor,
            directory: zone.is_some(),
            has_path: !path.is_empty(),
        })
    }
}

fn aws_endpoint(region: Option<&str>, zone: Option<&str>) -> Result<Endpoint> {
    let Some(region) = region.filter(|region| aws::is_region(region)) else {
        return Err(Error::invalid(
            "Give the bucket's AWS region, such as eu-west-1, or the endpoint of a store other than AWS.",
        ));
    };
    Ok(Endpoint::https(vendor::aws_host(region, zone)))
}

/// Consoles show a bucket's own URL. Left in, its name would become part of every key. True if it was in the host.
fn drop_bucket(endpoint: &mut Endpoint, bucket: &str, addressing: Option<Addressing>) -> Result<bool> {
    if endpoint.drop_last_segment(bucket) {
        return Ok(false);
    }
    let rest = endpoint.host.strip_prefix(bucket).and_then(|rest| rest.strip_prefix('.'));
    let Some(rest) = rest.filter(|_| !endpoint.is_ip_address()) else { return Ok(false) };
    match addressing {
        _ if Vendor::of(rest) != Vendor::Other => {}
        Some(Addressing::Virtual) => {}
        Some(Addressing::Path) => return Ok(false),
        None => {
            return Err(Error::invalid(
                "The endpoint's host starts with the bucket's name. If that is the bucket's own address, set \
                     addressing to virtual. If the server only shares the name, set it to path.",
            ));
        }
    }
    endpoint.host = rest.to_owned();
    Ok(true)
}

fn bucket_name(text: &str) -> Result<&str> {
    let name = bare_name("The bucket", text, "s3://")?;
    if vendor::is_access_point(name) {
        return Err(Error::invalid(vendor::NO_ACCESS_POINTS));
    }
    if let Some(advice) = vendor::other_service(name) {
        return Err(Error::invalid(advice));
    }
    if name.len() > 255 || !made_of(name, b"-._") || name.split('.').any(str::is_empty) {
        return Err(Error::invalid(
            "The bucket must be a name alone: up to 255 letters, digits, dots, - and _. A URL goes in the endpoint, \
             and a folder in the prefix.",
        ));
    }
    Ok(name)
}
