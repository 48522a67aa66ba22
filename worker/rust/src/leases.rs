//! A client, from the Worker's bindings and variables.

use bucket_lease::custom::R2Binding;
use bucket_lease::{Credentials, Error, ErrorCode, Leases, Result, S3, Store};
use wasm_bindgen::JsValue;

pub struct Env(pub JsValue);

impl Env {
    fn get(&self, name: &str) -> JsValue {
        js_sys::Reflect::get(&self.0, &name.into()).unwrap_or_default()
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.get(name).as_string().filter(|text| !text.is_empty())
    }

    /// One for each request. Callers of one client or store wake each other, which Workers forbid across requests.
    pub fn leases(&self) -> Result<Leases> {
        Leases::builder(self.store()?).label("example-rust-worker").build()
    }

    pub fn store(&self) -> Result<Store> {
        match self.text("S3_BUCKET") {
            Some(bucket) => self.s3(bucket),
            None => Ok(R2Binding::new(self.get("BUCKET"))?.into()),
        }
    }

    fn s3(&self, bucket: String) -> Result<Store> {
        let (Some(id), Some(secret)) = (self.text("S3_ACCESS_KEY_ID"), self.text("S3_SECRET_ACCESS_KEY")) else {
            let message = "S3_BUCKET is set, so the secrets S3_ACCESS_KEY_ID and S3_SECRET_ACCESS_KEY must be set too.";
            return Err(Error::new(ErrorCode::Misconfigured, message));
        };
        let mut s3 = S3::new(bucket).credentials(Credentials::new(id, secret));
        if let Some(region) = self.text("S3_REGION") {
            s3 = s3.region(region);
        }
        if let Some(endpoint) = self.text("S3_ENDPOINT") {
            s3 = s3.endpoint(endpoint);
        }
        s3.build()
    }
}
