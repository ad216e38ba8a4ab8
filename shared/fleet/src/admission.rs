//! Decides whether a request can be graded, in the same way for HTTP and for the queue.

use std::sync::Arc;

use gradefleet_engine::assignment::{Assignment, Rules};
use gradefleet_engine::json::{Field, Invalid, Segment, quote};
use gradefleet_engine::language::{LanguageNotOffered, Languages};
use gradefleet_engine::locale::Locale;
use gradefleet_engine::submission::{MAX_NAME_CHARS, Submission};
use serde_json::value::RawValue;

use crate::broker::Route;
use crate::clock;
use crate::reply::SubmissionInfo;
use crate::request::{Envelope, GradingRequest};
use crate::settings::{ImagePatterns, Settings};
use crate::store::{Acceptance, NewRun, PinnedAssignment, Records, RunContent, StoreError};

const CACHED_ASSIGNMENT_BYTES: u64 = 64 << 20;

type ReadAssignment = fn(&Field, &Rules) -> Result<Assignment, Invalid>;

/// Why a request cannot be graded. Sending it again at once will not help.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error(transparent)]
    Message(Invalid),
    #[error(transparent)]
    Submission(Invalid),
    #[error(transparent)]
    Assignment(Invalid),
    #[error("there is no active assignment {}", quote(.0))]
    UnknownAssignment(String),
    #[error(transparent)]
    Language(LanguageNotOffered),
    /// It is outside the assignment's window, or past its attempts.
    #[error("{0}")]
    Schedule(String),
}

impl Refusal {
    /// Returns the reason, with a JSON path that starts at the top of the `GradingRequest`.
    pub fn reason_with_path(&self) -> String {
        let (part, mut invalid) = match self {
            Self::Submission(invalid) => ("submission", invalid.clone()),
            Self::Assignment(invalid) => ("assignment", invalid.clone()),
            _ => return self.to_string(),
        };
        invalid.path.insert(0, Segment::Key(part.into()));
        invalid.to_string()
    }
}

#[derive(Debug, thiserror::Error)]
pub enum AdmissionError {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Store(#[from] StoreError),
    /// Stored work is invalid here although another service accepted it, so the two services differ
    /// in their version or their limits.
    #[error("what was accepted does not fit this service's settings: {0}")]
    Incompatible(Invalid),
}

/// Checks requests against their assignments. Each assignment is parsed once and then cached.
pub struct Admission {
    records: Arc<dyn Records>,
    rules: Rules,
    languages: Languages,
    allowed_images: ImagePatterns,
    /// The names of the webhooks in the settings.
    webhooks: Vec<String>,
    /// Parsed assignments by the hash of their text, each with the length of that text.
    parsed: moka::future::Cache<String, (Arc<Assignment>, u32)>,
}

impl Admission {
    pub fn new(records: Arc<dyn Records>, rules: Rules, settings: &Settings) -> Self {
        let parsed = moka::future::Cache::builder()
            .weigher(|_, &(_, text_bytes)| text_bytes)
            .max_capacity(CACHED_ASSIGNMENT_BYTES);
        Self {
            records,
            rules,
            languages: settings.languages,
            allowed_images: settings.sandbox.allowed_images.clone(),
            webhooks: settings.webhooks.keys().cloned().collect(),
            parsed: parsed.build(),
        }
    }

    /// Validates an assignment that is about to be saved.
    pub async fn check(&self, text: &RawValue) -> Result<Assignment, Invalid> {
        self.check_webhooks(text)?;
        let assignment = self.read(text, Assignment::read).await?;
        self.check_images(&assignment).map(|()| assignment)
    }

    /// Refuses an image that the operator does not allow. Workers check again before they use one.
    fn check_images(&self, assignment: &Assignment) -> Result<(), Invalid> {
        let mut images = assignment.setup.images.iter();
        images.find(|(_, image)| !self.allowed_images.allows(image)).map_or(
            Ok(()),
            |(language, image)| {
                Err(Invalid {
                    code: "value_error",
                    path: ["setup_config", language.name(), "image"].map(Segment::from).into(),
                    message: format!(
                        "is {}, which the operator's sandbox.allowed_images does not allow",
                        quote(image)
                    ),
                })
            },
        )
    }

    /// Refuses a webhook name that the settings lack. Only new assignments are checked, because
    /// removing a webhook from the settings must not stop a saved assignment from being graded.
    fn check_webhooks(&self, text: &RawValue) -> Result<(), Invalid> {
        let is_known = |field: &Field| match field.string()? {
            name if self.webhooks.contains(&name) => Ok(()),
            name => {
                Err(field.invalid(format!("is {}, and no webhook has that name", quote(&name))))
            }
        };
        Field::root(text).object()?.list("webhooks", is_known).map(drop)
    }

    /// Parses an assignment on a blocking thread. Its patterns and rules can take long to compile,
    /// and must not hold up the threads that renew leases.
    async fn read(&self, text: &RawValue, read: ReadAssignment) -> Result<Assignment, Invalid> {
        let (text, rules, languages) = (text.to_owned(), self.rules.clone(), self.languages);
        let read = move || read(&Field::root(&text).knowing(languages), &rules);
        let read = tokio::task::spawn_blocking(read);
        read.await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
    }

    pub fn submission(&self, request: &GradingRequest) -> Result<Submission, Invalid> {
        Submission::read(&Field::root(request.submission).knowing(self.languages))
    }

    /// Validates a request, and returns what to store for it.
    pub async fn admit<'a>(
        &self,
        request: &GradingRequest<'a>,
    ) -> Result<(SubmissionInfo, RunContent<'a>), AdmissionError> {
        let submission = self.submission(request).map_err(Refusal::Submission)?;
        let (assignment, pinned, config_id) = match request.assignment {
            Some(inline) => {
                self.check_webhooks(inline).map_err(Refusal::Assignment)?;
                let hash = crate::digest::of_text(inline.get());
                let is_new = !self.parsed.contains_key(&hash);
                let assignment = self.parse(&hash, inline).await.map_err(Refusal::Assignment)?;
                self.check_images(&assignment).map_err(Refusal::Assignment)?;
                // A whole class may send the same assignment, and one set of warnings is enough.
                for warning in assignment.warnings.iter().filter(|_| is_new) {
                    let (request_id, path) = (request.request_id.as_str(), &warning.path);
                    tracing::warn!(
                        request_id,
                        path,
                        "in an inline assignment, {}",
                        warning.message
                    );
                }
                (assignment, PinnedAssignment::Inline { hash, text: inline }, None)
            }
            None => {
                let external_id = &submission.external_assignment_id;
                let config = self.records.active_config(external_id).await?;
                let config =
                    config.ok_or_else(|| Refusal::UnknownAssignment(external_id.clone()))?;
                let assignment = self.assignment(&config.assignment_hash).await?;
                let (hash, version) = (config.assignment_hash, config.version);
                (assignment, PinnedAssignment::Stored { hash, version }, Some(config.id))
            }
        };
        let language = assignment.language_for(submission.language).map_err(Refusal::Language)?;
        let webhooks = assignment.webhooks.iter().cloned().collect();
        let content =
            RunContent::Admitted { submission: request.submission, assignment: pinned, webhooks };
        Ok((SubmissionInfo::of(&submission, language, config_id), content))
    }

    /// Stores a request that was published straight to the broker. One that is refused is stored
    /// too, so that it gets a failed result.
    pub async fn accept(
        &self,
        route: &Route,
        envelope: &Envelope<'_>,
        digest: &str,
    ) -> Result<Acceptance, AdmissionError> {
        let new = self.new_run(route, envelope, digest).await?;
        Ok(self.records.accept(new).await?)
    }

    /// Returns what [`Self::accept`] stores.
    pub async fn new_run<'a>(
        &self,
        route: &'a Route,
        envelope: &'a Envelope<'a>,
        digest: &'a str,
    ) -> Result<NewRun<'a>, AdmissionError> {
        let admitted = match envelope.request() {
            Ok(request) => self.admit(&request).await,
            Err(invalid) => Err(Refusal::Message(invalid).into()),
        };
        let (info, content) = match admitted {
            Err(AdmissionError::Refused(refusal)) => {
                return Ok(refused_run(route, envelope, digest, &refusal));
            }
            admitted => admitted?,
        };
        let request_id = &envelope.request_id;
        Ok(NewRun { request_id, digest, route, info, content, replaces: None })
    }

    /// Returns the stored assignment that has this hash.
    pub async fn assignment(&self, hash: &str) -> Result<Arc<Assignment>, AdmissionError> {
        match self.parsed.get(hash).await {
            Some((assignment, _)) => Ok(assignment),
            None => {
                let text = self.records.assignment(hash).await?;
                self.parse(hash, &text).await.map_err(AdmissionError::Incompatible)
            }
        }
    }

    async fn parse(&self, hash: &str, text: &RawValue) -> Result<Arc<Assignment>, Invalid> {
        let read = async {
            let assignment = self.read(text, Assignment::read_stored).await?;
            Ok::<_, Invalid>((Arc::new(assignment), text.get().len() as u32))
        };
        Ok(self.parsed.try_get_with_by_ref(hash, read).await.map_err(Arc::unwrap_or_clone)?.0)
    }
}

/// Reads whatever is usable in a refused message, so that its sender can tell which submission the
/// failed result is about.
pub fn refused_run<'a>(
    route: &'a Route,
    envelope: &'a Envelope<'a>,
    digest: &'a str,
    refusal: &Refusal,
) -> NewRun<'a> {
    let submission = envelope.submission();
    let field = |name| submission.as_ref().and_then(|submission| submission.get(name));
    // An id that was sent as a number is kept too, so that erasing its user finds this submission.
    let text = |name| {
        let text = field(name).and_then(|field| field.text().ok());
        text.filter(|text| text.chars().count() <= MAX_NAME_CHARS).unwrap_or_default()
    };
    let info = SubmissionInfo {
        grading_config_id: None,
        external_assignment_id: text("external_assignment_id"),
        external_user_id: text("external_user_id"),
        username: text("username"),
        language: None,
        locale: Locale::named(&text("locale")),
        submitted_at: clock::now(),
    };
    let metadata = field("metadata").and_then(|field| field.opaque_object().ok());
    let content = RunContent::Refused { reason: refusal.reason_with_path(), metadata };
    NewRun { request_id: &envelope.request_id, digest, route, info, content, replaces: None }
}
