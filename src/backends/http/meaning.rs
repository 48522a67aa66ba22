//! The stores' error codes, sorted by what they call for.

/// What an error's code means, whatever status it comes with. A copy's comes with 200.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Meaning {
    NoKey,
    NoBucket,
    ConditionFailed,
    TryAgain,
    /// The same, where a whole table or partition is at its limit. Spacing the writes to one key would not help.
    #[cfg_attr(not(feature = "dynamodb"), expect(dead_code, reason = "only a table says so"))]
    OverCapacity,
    OverQuota,
    ClockSkewed,
    SessionExpired,
    BadCredentials,
    NotAllowed,
    WrongRegion,
    Locked,
    Archived,
    #[cfg_attr(not(feature = "azure"), expect(dead_code, reason = "only Azure says so"))]
    HasDependents,
    BadObject,
    NotImplemented,
    /// The same, where the cause may be a header other than the condition.
    HeaderNotImplemented,
    /// A put must be sent again with its checksum.
    WantsChecksum,
    Unknown,
}

/// For the codes of S3, and of the stores that took up its errors. They are AWS's where no vendor is named.
pub(crate) fn s3_meaning(code: &str) -> Meaning {
    match code {
        "NoSuchKey" => Meaning::NoKey,
        "NoSuchBucket" | "InvalidBucketName" => Meaning::NoBucket,
        "PreconditionFailed" => Meaning::ConditionFailed,
        // Two writes to one key overlapped. The last is Ceph's.
        "ConditionalRequestConflict" | "OperationAborted" | "ConcurrentModification" => Meaning::TryAgain,
        // These come as 400, but the fault was on the way: the body stalled, or arrived damaged.
        "RequestTimeout" | "IncompleteBody" | "BadDigest" | "XAmzContentSHA256Mismatch" => Meaning::TryAgain,
        // R2: also a 400, for an upload that was cut off.
        "ClientDisconnect" => Meaning::TryAgain,
        // The last is R2's.
        "RequestTimeTooSkewed" | "ExpiredRequest" => Meaning::ClockSkewed,
        "ExpiredToken" | "TokenRefreshRequired" => Meaning::SessionExpired,
        // `InvalidTokenId` is MinIO's.
        "InvalidAccessKeyId" | "SignatureDoesNotMatch" | "InvalidToken" | "InvalidTokenId" => Meaning::BadCredentials,
        "InvalidObjectState" => Meaning::Archived,
        "AccessDenied" => Meaning::NotAllowed,
        "PermanentRedirect" | "AuthorizationHeaderMalformed" | "IllegalLocationConstraintException" => {
            Meaning::WrongRegion
        }
        // R2: a bucket lock comes as 409, like a conflict, but lasts.
        "ObjectLockedByBucketPolicy" => Meaning::Locked,
        // The last two are R2's and MinIO's.
        "KeyTooLongError" | "EntityTooLarge" | "MetadataTooLarge" | "InvalidObjectName" | "XMinioInvalidObjectName" => {
            Meaning::BadObject
        }
        // Ceph's and MinIO's.
        "QuotaExceeded" | "XMinioAdminBucketQuotaExceeded" => Meaning::OverQuota,
        "MissingContentMD5" => Meaning::WantsChecksum,
        "NotImplemented" => Meaning::NotImplemented,
        _ => Meaning::Unknown,
    }
}
