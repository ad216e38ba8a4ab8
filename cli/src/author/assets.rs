//! Sends an assignment's large test data, and the assets in its folder, to a fleet's asset store.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Context;
use gradefleet_engine::json::{Field, Invalid};
use gradefleet_fleet::assets::{hash_in, pushed_key};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::assignment::Document;
use crate::client::{Client, Refusal};
use crate::report::one_line;

/// Returns the assignment with the key of each asset that was sent in place of its path.
pub async fn push(mut document: Document, client: &Client) -> anyhow::Result<Document> {
    let mut sent = 0;
    for (key, file) in &document.large_data.files {
        let pushed = client.push_asset(hash_in(key).expect("it is named for its hash"), file).await;
        sent += pushed
            .context("its test data is too large for a request, and was not stored as assets")?;
    }
    // The text is edited in place, from its end, because integers of any length must stay as they are.
    let in_folder = assets_in_folder(&document).unwrap_or_default();
    for (&start, (length, file)) in in_folder.iter().rev() {
        let name = || one_line(&file.display().to_string());
        let hash = hash_of(file).with_context(name)?;
        match client.push_asset(&hash, file).await {
            // Such a fleet's operator puts the assets into its store by hand.
            Err(error) if matches!(error.downcast_ref(), Some(Refusal(404 | 501, _))) => {
                eprintln!(
                    "Warning: Assets are not pushed, because {error}. They must be in the fleet's asset store."
                );
                break;
            }
            pushed => sent += pushed.with_context(name)?,
        }
        document.json.replace_range(start..start + length, &json!(pushed_key(&hash)).to_string());
    }
    if sent > 0 {
        eprintln!("Sent {:.1} MiB of assets.", sent as f64 / f64::from(1 << 20));
    }
    Ok(document)
}

/// Finds each asset whose `source` is a file beside the assignment. Returns the start and the length of
/// that value in the JSON, with the file.
fn assets_in_folder(document: &Document) -> Result<BTreeMap<usize, (usize, PathBuf)>, Invalid> {
    let folder = document.folder().unwrap_or_default();
    let setup =
        Field::parse(document.json.as_bytes())?.object()?.required("setup_config")?.object()?;
    let global = setup.optional("global", Field::object)?.filter(|it| it.get("assets").is_some());
    let sources = global.unwrap_or(setup).list("assets", |asset| {
        let asset = asset.object()?;
        let (source, path) =
            (asset.required("source")?.raw().get(), asset.required("source")?.string()?);
        let start = source.as_ptr().addr() - document.json.as_ptr().addr();
        // The fleet refuses any other path, and nothing outside the folder must be sent before it does.
        let is_inside = Path::new(&path).is_relative() && !path.split('/').any(|part| part == "..");
        Ok(is_inside.then(|| (start, (source.len(), folder.join(path)))))
    })?;
    Ok(sources.into_iter().flatten().filter(|(_, (_, file))| file.is_file()).collect())
}

fn hash_of(file: &Path) -> std::io::Result<String> {
    let (mut file, mut hash, mut piece) = (File::open(file)?, Sha256::new(), vec![0; 1 << 20]);
    while let length @ 1.. = file.read(&mut piece)? {
        hash.update(&piece[..length]);
    }
    Ok(hex::encode(hash.finalize()))
}
