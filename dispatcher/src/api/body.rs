//! Reads a request's body within the dispatcher's budget of memory, and gives up on a slow sender.

use std::sync::Arc;

use axum::body::{BodyDataStream, Bytes, HttpBody};
use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use futures::StreamExt;
use gradefleet_fleet::request::MAX_REQUEST_BYTES;
use tokio::time::timeout_at;

use super::ApiError;
use super::budget::{SMALL_BYTES, holding};
use super::pace::Pace;
use crate::Dispatcher;

pub(super) struct Body(pub Bytes);

/// The pieces of a body, as they arrive.
pub(super) struct Upload {
    pieces: BodyDataStream,
    pace: Pace,
    /// The largest body that the route takes.
    max_bytes: usize,
}

impl Upload {
    pub fn new(body: axum::body::Body, max_bytes: usize, app: &Dispatcher) -> Self {
        Self { pieces: body.into_data_stream(), pace: Pace::new(app.budget.patience), max_bytes }
    }

    pub async fn next(&mut self) -> Result<Option<Bytes>, ApiError> {
        let deadline = self.pace.deadline();
        let slow =
            |_| ApiError::new(StatusCode::REQUEST_TIMEOUT, "the request's body came too slowly");
        let piece = timeout_at(deadline, self.pieces.next()).await.map_err(slow)?.transpose();
        let piece = piece.map_err(|error| ApiError::new(StatusCode::BAD_REQUEST, error))?;
        self.pace.note(deadline, piece.as_ref().map_or(0, Bytes::len));
        Ok(piece)
    }

    /// Adds to `bytes` until they are more than `most`. Returns false if the body has ended first.
    async fn exceeds(&mut self, most: usize, bytes: &mut Vec<u8>) -> Result<bool, ApiError> {
        while bytes.len() <= most {
            let Some(piece) = self.next().await? else { return Ok(false) };
            bytes.extend_from_slice(&piece);
        }
        Ok(true)
    }

    /// Reads on before it refuses, since a client that is still sending would see only a broken pipe.
    pub async fn refuse(mut self, refusal: ApiError) -> ApiError {
        let mut dropped = 0;
        while refusal.status() != StatusCode::REQUEST_TIMEOUT
            && dropped <= self.max_bytes
            && let Ok(Some(piece)) = self.next().await
        {
            dropped += piece.len();
        }
        refusal
    }
}

impl FromRequest<Arc<Dispatcher>> for Body {
    type Rejection = ApiError;

    async fn from_request(request: Request, app: &Arc<Dispatcher>) -> Result<Self, ApiError> {
        let too_large =
            || ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "the request is larger than 15 MiB");
        let stated = request.body().size_hint().exact().map_or(MAX_REQUEST_BYTES, |it| it as usize);
        let (mut upload, mut bytes) =
            (Upload::new(request.into_body(), MAX_REQUEST_BYTES, app), Vec::new());
        if stated > MAX_REQUEST_BYTES {
            return Err(upload.refuse(too_large()).await);
        }
        // A small body is read first, so that senders who stall hold nothing that other small ones need.
        let mut receiving = None;
        if upload.exceeds(SMALL_BYTES, &mut bytes).await? {
            match app.budget.for_receiving(stated).await {
                Ok(share) => receiving = Some(share),
                Err(busy) => return Err(upload.refuse(busy).await),
            }
            bytes.reserve_exact(stated.saturating_sub(bytes.len()));
            if upload.exceeds(MAX_REQUEST_BYTES, &mut bytes).await? {
                return Err(too_large());
            }
        }
        let working = app.budget.for_working_on(bytes.len()).await?;
        Ok(Self(holding(bytes, (receiving, working))))
    }
}
