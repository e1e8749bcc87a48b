use std::fmt::{self, Display};

use actix_web::http::{StatusCode, header};
use actix_web::{HttpResponse, ResponseError};
use ciranda_input::{BadInput, FieldError};
use ciranda_log::StoreError;
use schemars::JsonSchema;
use serde::Serialize;

const FIELDS_LISTED_MAX: usize = 100;
const FIELDS_IN_DETAIL_MAX: usize = 10;

/// An error as RFC 9457 has it. Some add fields that say how things stand: `stale_count` and
/// `not_available` have `sku`, `location`, `on_hand`, `reserved` and `available`, and a refusal that
/// names an amount of money has it as `amount`.
#[derive(Debug, Serialize, JsonSchema)]
#[schemars(extend("examples" = [{"title": "Not Found", "status": 404, "code": "order_not_found", "detail": "there is no such order"}]))]
pub struct Problem {
    title: &'static str,
    status: u16,
    /// Stable, and meant for programs.
    code: &'static str,
    /// Meant for people.
    detail: String,
    /// What is wrong with each field of an invalid request.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    errors: Vec<FieldError>,
    #[serde(flatten)]
    #[schemars(skip)]
    figures: Option<Box<serde_json::Value>>,
}

impl Problem {
    pub fn new(status: StatusCode, code: &'static str, detail: impl Display) -> Self {
        let title = status.canonical_reason().unwrap_or_default();
        Self {
            title,
            status: status.as_u16(),
            code,
            detail: detail.to_string(),
            errors: Vec::new(),
            figures: None,
        }
    }

    /// Adds the fields of a JSON object.
    #[must_use]
    pub fn with_figures(self, figures: serde_json::Value) -> Self {
        Self { figures: Some(Box::new(figures)), ..self }
    }

    pub fn unreadable(detail: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "unreadable", detail)
    }

    pub fn not_found(code: &'static str, detail: impl Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, code, detail)
    }

    pub fn too_large(detail: impl Display) -> Self {
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", detail)
    }

    pub fn invalid(mut errors: Vec<FieldError>) -> Self {
        errors.truncate(FIELDS_LISTED_MAX);
        let first =
            errors.iter().take(FIELDS_IN_DETAIL_MAX).map(|e| format!("{}: {}", e.field, e.message));
        let detail = first.collect::<Vec<_>>().join("; ");
        Self { errors, ..Self::new(StatusCode::UNPROCESSABLE_ENTITY, "invalid", detail) }
    }

    pub fn invalid_field(field: impl Display, message: impl Display) -> Self {
        Self::invalid(vec![FieldError { field: field.to_string(), message: message.to_string() }])
    }

    pub fn overloaded() -> Self {
        Self::new(
            StatusCode::TOO_MANY_REQUESTS,
            "overloaded",
            "the shop is busy; send this again shortly",
        )
    }

    pub fn unavailable(code: &'static str, detail: impl Display) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, code, detail)
    }

    /// Whether an answer with this status says when to try again.
    pub(crate) fn may_pass(status: StatusCode) -> bool {
        matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE)
    }

    /// Something that trying again will not mend, and that the operator must hear of.
    pub fn broken(code: &'static str, detail: impl Display) -> Self {
        tracing::error!(code, %detail, "a request failed");
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, code, detail)
    }
}

impl From<BadInput> for Problem {
    fn from(input: BadInput) -> Self {
        match input {
            BadInput::NotJson(error) => Self::unreadable(format!("the body is not JSON: {error}")),
            BadInput::Invalid(errors) => Self::invalid(errors),
        }
    }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        Self::unavailable("log_unavailable", error)
    }
}

impl Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.detail)
    }
}

impl ResponseError for Problem {
    fn status_code(&self) -> StatusCode {
        StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
    }

    fn error_response(&self) -> HttpResponse {
        let status = self.status_code();
        let mut response = HttpResponse::build(status);
        if Self::may_pass(status) {
            response.insert_header((header::RETRY_AFTER, 1));
        }
        if status == StatusCode::UNAUTHORIZED {
            response.insert_header((header::WWW_AUTHENTICATE, "Bearer"));
        }
        response.content_type("application/problem+json").json(self)
    }
}
