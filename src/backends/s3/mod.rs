//! A bucket behind the S3 API: requests are built and signed here, and sent by a [`Transport`](crate::Transport).

mod address;
#[cfg(any(test, feature = "aws-credentials"))]
mod aws_credentials;
mod client;
mod credentials;
mod error_response;
mod listing;
mod reply;
mod request;
mod settings;
mod signing;
#[cfg(test)]
mod tests;
mod vendor;

pub use address::Addressing;
#[cfg(any(test, feature = "aws-credentials"))]
pub use aws_credentials::AwsCredentials;
pub use credentials::{Credentials, CredentialsProvider};
pub use settings::S3;
