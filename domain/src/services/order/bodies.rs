//! The small bodies of the order service's routes, and its answer.

use crate::prelude::*;

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = limits::<Self>, extend("examples" = [{"reason": "ordered by mistake"}]))]
pub struct Cancel {
    pub reason: Option<String>,
}

impl Body for Cancel {
    fn check(&self, checks: &mut Checks) {
        checks.text("reason", self.reason.as_deref());
    }
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Erase {
    /// Keeps the buyer as the invoice names them, until an erasure without this.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub keep_billing: bool,
}

impl Body for Erase {}

/// It has no `Debug`, because staff may write anything about the buyer.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = limits::<Self>, extend("examples" = [{"text": "Rang to ask for delivery after five"}]))]
pub struct NewNote {
    #[schemars(regex(pattern = r"\S"))]
    pub text: String,
}

impl Body for NewNote {
    fn check(&self, checks: &mut Checks) {
        checks.text("text", Some(&self.text));
        checks.require(!self.text.trim().is_empty(), "text", "must not be empty");
    }
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "OrderAnswer")]
pub struct Answer {
    /// The order that was placed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The edit that was requested, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edit: Option<u32>,
    /// The note that was added, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<usize>,
    /// After an erasure, the replacements that took the order's contact and still need it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub still_open: Vec<String>,
}
