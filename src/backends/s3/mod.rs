//! A bucket behind the S3 API: requests are built and signed here, and sent by a [`Transport`](crate::Transport).

mod address;
mod attributes;
#[cfg(any(test, feature = "aws-credentials"))]
mod aws_credentials;
mod dialect;
mod settings;
#[cfg(test)]
mod tests;
mod vendor;

pub use super::http::credentials::{Credentials, CredentialsProvider};
pub use address::Addressing;
#[cfg(any(test, feature = "aws-credentials"))]
pub use aws_credentials::AwsCredentials;
pub use settings::S3;
