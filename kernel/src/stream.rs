use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

/// Names one aggregate's events, as `category-id`: `order-536365`, `stock-85123A`.
#[derive(
    Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(transparent)]
pub struct StreamName(SmolStr);

impl StreamName {
    /// The category that holds personal data, and the only one that can be erased.
    pub const PRIVATE: &str = "private";

    /// Starts every category that is Ciranda's own bookkeeping.
    const INTERNAL_PREFIX: char = '_';

    /// `category` must not hold a `-`; `id` may.
    pub fn new(category: &str, id: &str) -> Self {
        // Several are made for each event, so a name of the usual length is joined on the stack.
        let (mut joined, dash) = ([b'-'; 96], category.len());
        let Some(joined) = joined.get_mut(..dash + 1 + id.len()) else {
            return Self([category, "-", id].concat().into());
        };
        joined[..dash].copy_from_slice(category.as_bytes());
        joined[dash + 1..].copy_from_slice(id.as_bytes());
        Self(str::from_utf8(joined).expect("it is made of text").into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The category and the id.
    pub fn parts(&self) -> (&str, &str) {
        let name = self.as_str();
        // Quicker than `split_once`, since a category is only a few bytes long.
        name.bytes()
            .position(|byte| byte == b'-')
            .map_or((name, ""), |dash| (&name[..dash], &name[dash + 1..]))
    }

    pub fn category(&self) -> &str {
        self.parts().0
    }

    pub fn id(&self) -> &str {
        self.parts().1
    }

    /// Quicker than comparing [`Self::category`], and asked many times of every event.
    #[inline]
    pub fn is_in(&self, category: &str) -> bool {
        self.0.strip_prefix(category).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
    }

    pub fn is_private(&self) -> bool {
        self.is_in(Self::PRIVATE)
    }

    /// Whether services, views and the outside world may see this stream.
    pub fn is_public(&self) -> bool {
        !self.0.starts_with(Self::INTERNAL_PREFIX) && !self.is_private()
    }
}

impl From<&str> for StreamName {
    fn from(name: &str) -> Self {
        Self(name.into())
    }
}

impl fmt::Display for StreamName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
