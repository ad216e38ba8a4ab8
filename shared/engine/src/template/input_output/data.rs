//! Holds a test's input or answer, which stands in the assignment or, if it is large, in an asset.

use bytes::Bytes;

use crate::input::files::relative_path;
use crate::input::format::*;
use crate::input::json::Kind;
use crate::platform::{Assets, Content, PlatformError};
use crate::verdict::Failure;

#[derive(Debug, Clone)]
pub enum TestData {
    Inline(Bytes),
    /// The key of an asset.
    Asset(String),
}

json_object! {
    struct AssetReference {
        /// The key of the asset that holds the text.
        asset: String = required(relative_path()),
    }
}

impl TestData {
    pub fn format<'a>() -> Format<'a, Self> {
        let in_an_asset = AssetReference::format().map(|reference| Self::Asset(reference.asset));
        string_or_digits().map(|text| Self::Inline(text.into())).or_if(Kind::Object, in_an_asset)
    }

    pub fn asset_key(&self) -> Option<&str> {
        match self {
            Self::Inline(_) => None,
            Self::Asset(key) => Some(key),
        }
    }

    pub async fn fetch(&self, assets: &dyn Assets) -> Result<Content, Failure> {
        match self {
            Self::Inline(text) => Ok(text.clone().into()),
            // Students read the message, and with the key they could ask for a hidden answer.
            Self::Asset(key) => assets.fetch(key).await.map_err(|error| {
                let message = format!("a test's data was not fetched: {error}");
                let failure = match error {
                    PlatformError::Refused(_) => Failure::of_assignment(message),
                    PlatformError::Unavailable(_) => Failure::internal(message),
                };
                failure.with_output(format!("The asset is {key}.").as_bytes())
            }),
        }
    }
}

impl Default for TestData {
    fn default() -> Self {
        Self::Inline(Bytes::new())
    }
}

/// Reads the first `max_bytes` of fetched data.
pub async fn start_of(content: &Content, max_bytes: usize) -> Result<Bytes, Failure> {
    let read = content.start(max_bytes).await;
    read.map_err(|error| Failure::internal(format!("a test's data was not read: {error}")))
}
