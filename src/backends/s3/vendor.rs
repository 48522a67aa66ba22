//! What differs between stores, each with its vendor and reason.

use crate::backends::http::aws;
use crate::store::Capabilities;

pub(super) const NO_ACCESS_POINTS: &str = "Give the bucket's own name and region, not an ARN or an access point. A \
    Multi-Region Access Point spreads writes over several buckets, so it cannot keep two holders apart.";

const R2_DOMAIN: &str = ".r2.cloudflarestorage.com";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Vendor {
    Aws,
    R2,
    Other,
}

impl Vendor {
    /// By the service's host name, with no bucket in it.
    pub(super) fn of(host: &str) -> Self {
        // AWS: its domain also names customers' machines and load balancers, which may run any store.
        let aws = aws::under_domain(host).is_some_and(|name| {
            let mut labels = name.split('.').filter(|label| *label != "dualstack");
            labels
                .next()
                .is_some_and(|service| matches!(service, "s3" | "s3-fips") || service.starts_with("s3express-"))
                && labels.all(aws::is_region)
        });
        // R2: an account, then perhaps a jurisdiction.
        let r2 = host.strip_suffix(R2_DOMAIN).is_some_and(|name| match name.split_once('.') {
            Some((_, jurisdiction)) => jurisdiction.len() < 16 && !jurisdiction.contains('.'),
            None => true,
        });
        match (aws, r2) {
            (true, _) => Self::Aws,
            (_, true) => Self::R2,
            _ => Self::Other,
        }
    }

    pub(super) fn capabilities(self) -> Capabilities {
        let known = self != Self::Other;
        Capabilities {
            // Some self-hosted stores refuse an ETag in quotes.
            has_alternate_form: !known,
            may_alter_metadata: !known,
            decodes_bodies: cfg!(target_family = "wasm"),
            one_write_a_second: self == Self::R2,
            // MinIO and others ignore a copy's conditions and answer 200.
            conditional_copy: known.then_some(true),
            conditional_delete: (self == Self::Aws).then_some(true),
            ..Capabilities::remote(known)
        }
    }

    /// For an endpoint given without a region. MinIO and most others accept `us-east-1`.
    pub(super) fn default_region(self, host: &str) -> &str {
        match self {
            Self::R2 => "auto",
            Self::Aws => host.split('.').skip(1).find(|label| aws::is_region(label)).unwrap_or("us-east-1"),
            Self::Other => vpc_region(host).unwrap_or("us-east-1"),
        }
    }

    /// R2: a copy's destination has conditions of its own, named `cf-copy-destination-if-match` and so on.
    pub(super) fn copy_condition_prefix(self) -> &'static str {
        if self == Self::R2 { "cf-copy-destination-" } else { "" }
    }
}

/// AWS: a VPC interface endpoint is named `bucket.vpce-<id>.s3.<region>.vpce.amazonaws.com`.
pub(super) fn vpc_region(host: &str) -> Option<&str> {
    let (service, region) = aws::under_domain(host)?.strip_suffix(".vpce")?.rsplit_once('.')?;
    (service.ends_with(".s3") && aws::is_region(region)).then_some(region)
}

/// AWS: a directory bucket is served only by its zone's endpoint.
pub(super) fn aws_host(region: &str, zone: Option<&str>) -> String {
    [if zone.is_some() { "s3express-" } else { "s3" }, zone.unwrap_or_default(), ".", region, aws::domain(region)]
        .concat()
}

/// AWS: a directory bucket is named `base--zone--x-s3`.
pub(super) fn directory_zone(bucket: &str) -> Option<&str> {
    Some(bucket.strip_suffix("--x-s3")?.rsplit_once("--")?.1)
}

/// AWS: an ARN, or an alias with one of the endings that are reserved for access points.
pub(super) fn is_access_point(bucket: &str) -> bool {
    bucket.starts_with("arn:") || ["-s3alias", "--ol-s3", "--xa-s3", ".mrap"].iter().any(|end| bucket.ends_with(end))
}

/// Why a host that is easily pasted by mistake cannot serve as an endpoint.
pub(super) fn unusable_host(host: &str) -> Option<&'static str> {
    let aws_label =
        |part| aws::under_domain(host).is_some_and(|name| name.split('.').any(|label| label.starts_with(part)));
    let after_bucket = host.match_indices('.').filter_map(|(at, _)| host.get(at + 1..));
    if ["s3-accesspoint", "s3-global", "s3-object-lambda"].into_iter().any(aws_label) {
        Some(NO_ACCESS_POINTS)
    } else if host.ends_with(".r2.dev") || aws_label("s3-website") {
        Some("The endpoint is the bucket's public address, which is read-only. Give the store's S3 API endpoint.")
    } else if Vendor::of(host) == Vendor::Other
        && after_bucket.into_iter().any(|rest| Vendor::of(rest) != Vendor::Other)
    {
        Some("The endpoint's host names another bucket. Remove the bucket from the endpoint.")
    } else {
        other_service(host)
    }
}

/// What to use instead, if a host or a URL is that of a service with an API of its own.
pub(super) fn other_service(place: &str) -> Option<&'static str> {
    if place.starts_with("gs://") || place.ends_with(".googleapis.com") {
        Some(
            "Google Cloud Storage ignores S3's conditions. Use gcs() for it: in Rust Gcs, and in the command gs://BUCKET.",
        )
    } else if place.starts_with("az://") || place.ends_with(".core.windows.net") {
        Some("Azure does not speak S3. Use azure() for it: in Rust Azure, and in the command az://CONTAINER.")
    } else {
        None
    }
}
