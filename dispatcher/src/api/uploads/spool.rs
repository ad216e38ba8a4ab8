//! Receives the files of a multipart form into one temporary file that has no name.
//!
//! Nothing is ever written to a path that the sender names.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use axum::body::HttpBody;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use futures::stream;
use gradefleet_handin::location::Location;
use tokio::io::{AsyncWriteExt, BufWriter};

use crate::Dispatcher;
use crate::api::ApiError;
use crate::api::body::Upload;
use crate::api::budget::Share;

const MAX_BYTES: usize = 64 << 20;
/// An upload of this size needs no share, so that large ones cannot keep out the usual kind.
const FREE_BYTES: usize = 1 << 20;
const MAX_FILES: usize = 20_000;
/// The parser keeps in memory all that comes before a file's content, however much that is.
const MAX_UNPARSED_BYTES: usize = 2 << 20;

/// Returns each file with the name that it was sent under, and their share of the temporary folder.
pub(super) async fn receive(
    app: &Dispatcher,
    request: Request,
) -> Result<(Vec<(String, Location)>, Share), ApiError> {
    let content_type = request.headers().get(CONTENT_TYPE).and_then(|it| it.to_str().ok());
    let boundary = content_type.and_then(|it| multer::parse_boundary(it).ok());
    let stated = request.body().size_hint().exact().map_or(MAX_BYTES, |it| it as usize);
    let mut upload = Upload::new(request.into_body(), MAX_BYTES, app);
    let received = async {
        let boundary = boundary
            .ok_or_else(|| ApiError::unusable("header", "Content-Type", "multipart/form-data"))?;
        let share =
            app.budget.for_spooling(within_limit(stated)?.saturating_sub(FREE_BYTES)).await?;
        Ok((spool(&mut upload, boundary).await?, share))
    };
    match received.await {
        Err(refusal) => Err(upload.refuse(refusal).await),
        received => received,
    }
}

fn within_limit(bytes: usize) -> Result<usize, ApiError> {
    let too_large =
        "the upload is larger than 64 MiB: leave out data, environments and build products";
    if bytes <= MAX_BYTES {
        Ok(bytes)
    } else {
        Err(ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, too_large))
    }
}

async fn spool(upload: &mut Upload, boundary: String) -> Result<Vec<(String, Location)>, ApiError> {
    let unparsed = &AtomicUsize::new(0);
    let pieces =
        stream::try_unfold((upload, 0), move |(upload, total): (&mut Upload, usize)| async move {
            // Without this, the parser would take all that has arrived before it hands anything over.
            tokio::task::yield_now().await;
            let Some(piece) = upload.next().await? else { return Ok(None) };
            if unparsed.fetch_add(piece.len(), Ordering::Relaxed) > MAX_UNPARSED_BYTES {
                return Err(ApiError::unreadable_files("the body is not a multipart form".into()));
            }
            let total = within_limit(total + piece.len())?;
            Ok(Some((piece, (upload, total))))
        });
    let mut form = multer::Multipart::new(pieces, boundary);
    let mut file =
        BufWriter::new(tokio::fs::File::from_std(tempfile::tempfile().map_err(no_room)?));
    let (mut ranges, mut end) = (Vec::new(), 0);
    while let Some(mut field) = form.next_field().await.map_err(refusal)? {
        unparsed.store(0, Ordering::Relaxed);
        let start = end;
        while let Some(piece) = field.chunk().await.map_err(refusal)? {
            unparsed.store(0, Ordering::Relaxed);
            file.write_all(&piece).await.map_err(no_room)?;
            end += piece.len() as u64;
        }
        ranges.extend(field.file_name().map(|name| (name.to_owned(), start..end)));
        if ranges.len() > MAX_FILES {
            return Err(ApiError::unreadable_files(format!(
                "the upload has more than {MAX_FILES} files"
            )));
        }
    }
    file.flush().await.map_err(no_room)?;
    let file = Arc::new(Mutex::new(file.into_inner().into_std().await));
    Ok(ranges
        .into_iter()
        .map(|(name, range)| (name, Location::Copied(file.clone(), range)))
        .collect())
}

fn refusal(error: multer::Error) -> ApiError {
    match error {
        multer::Error::StreamReadFailed(cause) => {
            cause.downcast().map_or_else(ApiError::internal, |own| *own)
        }
        error => {
            ApiError::unreadable_files(format!("the body is not a whole multipart form: {error}"))
        }
    }
}

fn no_room(error: std::io::Error) -> ApiError {
    tracing::error!("an upload cannot be written to {}: {error}", std::env::temp_dir().display());
    ApiError::new(
        StatusCode::SERVICE_UNAVAILABLE,
        "the dispatcher has no room for uploads; try again shortly",
    )
}
