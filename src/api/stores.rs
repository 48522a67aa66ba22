//! Building stores, with the defaults that the crate's features bring.

use crate::backends::http::transport::Transport;
use crate::backends::s3::S3;
use crate::base::error::Result;
use crate::store::Store;

macro_rules! build {
    ($builder:ty) => {
        impl $builder {
            /// Checks the settings, and sends nothing.
            ///
            /// # Errors
            ///
            /// [`Invalid`](crate::ErrorCode::Invalid), naming the setting to change.
            pub fn build(self) -> Result<Store> {
                self.build_or(default_transport)
            }
        }
    };
}

build!(S3);
#[cfg(feature = "azure")]
build!(crate::backends::azure::Azure);
#[cfg(feature = "gcs")]
build!(crate::backends::gcs::Gcs);
#[cfg(feature = "dynamodb")]
build!(crate::backends::dynamodb::DynamoDb);

fn default_transport() -> Result<Box<dyn Transport>> {
    #[cfg(feature = "reqwest")]
    return Ok(Box::new(crate::runtime::ReqwestTransport::new()));
    #[cfg(not(feature = "reqwest"))]
    Err(crate::base::error::Error::invalid(
        "Nothing can send requests. Turn on the `reqwest` feature, or pass a transport.",
    ))
}
