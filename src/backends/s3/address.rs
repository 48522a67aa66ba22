//! From a bucket, region and endpoint as people paste them to the URL that requests go to.
//!
//! Two spellings of one bucket must reach the same keys or be refused, or their users would not exclude each other.
//! No message repeats a setting: a pasted URL can hold a secret.

use super::vendor::{self, Vendor};
use crate::base::error::{Error, Result};
use http::Uri;
use std::net::{Ipv4Addr, Ipv6Addr};

const MAX_ENDPOINT_BYTES: usize = 1024;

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
    /// The endpoint's path has the bucket's name in it, and goes on.
    pub(super) inside_bucket: bool,
}

struct Endpoint {
    secure: bool,
    host: String,
    /// Empty, or with its colon.
    port: String,
    /// Empty, or with a first slash and no last one.
    path: String,
}

impl Address {
    pub(super) fn new(
        bucket: &str,
        region: Option<&str>,
        endpoint: Option<&str>,
        addressing: Option<Addressing>,
    ) -> Result<Self> {
        let bucket = bucket_name(bucket)?;
        let region = region.map(str::trim_ascii);
        if region.is_some_and(|region| region.len() > 64 || !made_of(region, b"-_")) {
            return Err(Error::invalid("The region must be a code such as eu-west-1."));
        }
        let zone = vendor::directory_zone(bucket);
        let custom = endpoint.is_some();
        let mut endpoint = match endpoint {
            Some(text) => Endpoint::parse(text)?,
            None => Endpoint::aws(region.map(str::to_ascii_lowercase).as_deref(), zone)?,
        };
        let pasted_in_host = custom && endpoint.drop_bucket(bucket, addressing)?;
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

        let Endpoint { secure, host, port, path } = &endpoint;
        let scheme = if *secure { "https://" } else { "http://" };
        let parts =
            if in_host { [scheme, bucket, ".", host, port, path] } else { [scheme, host, port, path, "/", bucket] };
        let mut region = region.unwrap_or_else(|| vendor.default_region(host)).to_owned();
        // A self-hosted store's region is whatever it was given, capitals and all.
        if vendor != Vendor::Other || vendor::vpc_region(host).is_some() {
            region.make_ascii_lowercase();
        }
        Ok(Self {
            bucket: bucket.to_owned(),
            region,
            url: parts.concat(),
            bucket_in_path: !in_host,
            vendor,
            directory: zone.is_some(),
            has_path: !path.is_empty(),
            inside_bucket: path.split('/').any(|segment| segment == bucket),
        })
    }
}

impl Endpoint {
    fn aws(region: Option<&str>, zone: Option<&str>) -> Result<Self> {
        let Some(region) = region.filter(|region| vendor::is_aws_region(region)) else {
            return Err(Error::invalid(
                "Give the bucket's AWS region, such as eu-west-1, or the endpoint of a store other than AWS.",
            ));
        };
        Ok(Self { secure: true, host: vendor::aws_host(region, zone), port: String::new(), path: String::new() })
    }

    fn parse(text: &str) -> Result<Self> {
        let malformed = || {
            Error::invalid(
                "The endpoint must be an http or https URL in ASCII, such as https://s3.example.com:9000, with no user \
                 name, password or query. The bucket and the credentials are settings of their own.",
            )
        };
        let text = text.trim_ascii();
        let has_scheme = text.contains("://");
        let uri: Uri =
            if has_scheme { text.parse() } else { format!("https://{text}").parse() }.map_err(|_| malformed())?;
        let (Some(scheme @ ("http" | "https")), Some(host), Some(authority)) =
            (uri.scheme_str(), uri.host(), uri.authority())
        else {
            return Err(malformed());
        };
        let (secure, port) = (scheme == "https", uri.port_u16());
        // `Uri` drops a fragment, and takes a port that is out of range for none.
        if text.contains(['@', '?', '#']) || port.is_none() && authority != host {
            return Err(malformed());
        }
        let host_is_plain = match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
            Some(ipv6) => ipv6.parse::<Ipv6Addr>().is_ok(),
            // URL parsers rewrite the short and octal forms of an address, and the signature would no longer fit.
            None if ends_in_number(host) => host.parse::<Ipv4Addr>().is_ok(),
            None => host.strip_suffix('.').unwrap_or(host).split('.').all(|label| made_of(label, b"-_")),
        };
        let mut clean_path = String::new();
        for segment in uri.path().split('/').filter(|segment| !segment.is_empty()) {
            if !made_of(segment, b"-._~") || matches!(segment, "." | "..") {
                return Err(malformed());
            }
            clean_path.extend(["/", segment]);
        }
        if !host_is_plain || text.len() > MAX_ENDPOINT_BYTES {
            return Err(malformed());
        }
        let endpoint = Self {
            secure,
            host: host.to_ascii_lowercase(),
            port: match (port, secure) {
                (None, _) | (Some(443), true) | (Some(80), false) => String::new(),
                (Some(port), _) => format!(":{port}"),
            },
            path: clean_path,
        };
        // A public name means https. Anything else is as likely to be plain http.
        if !has_scheme && (port.is_some() || endpoint.is_ip_address() || !host.contains('.')) {
            return Err(Error::invalid("Start the endpoint with http:// or https://."));
        }
        Ok(endpoint)
    }

    /// Consoles show a bucket's own URL. Left in, its name would become part of every key. True if it was in the host.
    fn drop_bucket(&mut self, bucket: &str, addressing: Option<Addressing>) -> Result<bool> {
        if let Some((parent, _)) = self.path.rsplit_once('/').filter(|(_, last)| *last == bucket) {
            self.path = parent.to_owned();
            return Ok(false);
        }
        let rest = self.host.strip_prefix(bucket).and_then(|rest| rest.strip_prefix('.'));
        let Some(rest) = rest.filter(|_| !self.is_ip_address()) else { return Ok(false) };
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
        self.host = rest.to_owned();
        Ok(true)
    }

    fn is_ip_address(&self) -> bool {
        self.host.starts_with('[') || ends_in_number(&self.host)
    }
}

fn ends_in_number(host: &str) -> bool {
    let last = host.rsplit('.').find(|label| !label.is_empty());
    last.is_some_and(|label| label.bytes().all(|byte| byte.is_ascii_digit()))
}

fn bucket_name(text: &str) -> Result<&str> {
    let text = text.trim_ascii();
    let name = text.strip_prefix("s3://").unwrap_or(text);
    let name = name.strip_suffix('/').unwrap_or(name);
    if vendor::is_access_point(name) {
        return Err(Error::invalid(vendor::NO_ACCESS_POINTS));
    }
    if name.len() > 255 || !made_of(name, b"-._") || name.split('.').any(str::is_empty) {
        return Err(Error::invalid(
            "The bucket must be a name alone: up to 255 letters, digits, dots, - and _. A URL goes in the endpoint, \
             and a folder in the prefix.",
        ));
    }
    Ok(name)
}

/// Not empty, and nothing but ASCII letters, digits and `marks`.
fn made_of(text: &str, marks: &[u8]) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || marks.contains(&byte))
}
