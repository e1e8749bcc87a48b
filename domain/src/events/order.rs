//! What the order service records.

pub(crate) use self::OrderEvent::*;
use crate::past::Imported;
use crate::prelude::*;

#[derive(
    Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, IntoStaticStr, VariantNames,
)]
#[non_exhaustive]
pub enum OrderEvent {
    OrderCreated(Arc<Terms>),
    #[non_exhaustive]
    CancellationRequested {
        reason: Option<String>,
    },
    /// It may be shipped before all its money is in.
    #[non_exhaustive]
    OrderConfirmed {},
    /// After `OrderConfirmed` this may come at any time, even once the order is delivered.
    #[non_exhaustive]
    OrderPaid {},
    #[non_exhaustive]
    OrderShipped {},
    #[non_exhaustive]
    OrderDelivered {},
    OrderCancelled(Cancellation),
    /// This only asks. `OrderEdited` or `EditRefused` follows.
    EditRequested(Arc<Edit>),
    #[non_exhaustive]
    OrderEdited {
        #[serde(flatten)]
        edit: Arc<Edit>,
        /// The order's, from now on.
        total: Amount,
        /// What the buyer has yet to pay, beyond any hold.
        due: Amount,
    },
    /// The order is as it was.
    #[non_exhaustive]
    EditRefused {
        edit: u32,
        reason: Obstacle,
        detail: Option<String>,
    },
    /// Another order sends this one again, or is an exchange for it.
    #[non_exhaustive]
    OrderReplaced {
        by: String,
        /// Whether that order was given this one's contact.
        took_contact: bool,
    },
    /// The new contact is in the order's private stream, and nowhere else.
    #[non_exhaustive]
    OrderContactChanged {},
    /// Whoever keeps a copy of the order's personal data should erase it too.
    #[non_exhaustive]
    OrderContactErased {
        /// Whether the buyer, as the invoice names them, is still kept.
        billing_kept: bool,
    },
    /// In place of `OrderCreated`, for an order from another system. It is no new sale, and unless
    /// its status is `open` no service reacts to it.
    OrderImported(Arc<Imported>),
}

/// A change to an order. It never changes a line, so a line's number means one thing for good.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Edit {
    /// Counts the order's edits from 1.
    #[serde(rename = "edit")]
    pub number: u32,
    pub remove: Vec<Units>,
    pub add: Vec<Line>,
    /// The number of the first added line. If the edit is refused, the next one uses it again.
    pub first_line: u32,
    pub reason: Option<String>,
}

impl Edit {
    pub fn added_lines(&self) -> impl Iterator<Item = (u32, &Line)> {
        (self.first_line..).zip(&self.add)
    }

    pub(crate) fn added_amount(&self) -> Amount {
        self.add.iter().map(Line::total).sum()
    }
}

/// Why an edit was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Obstacle {
    OutOfStock,
    /// The units to remove, or all of the order, left the warehouse first.
    AlreadyDispatched,
    /// The warehouse reported the units to remove as missing first.
    AlreadyRemoved,
    /// The order was cancelled, or its shipment failed.
    OrderEnded,
}

/// Why an order, or the rest of it, will not be sent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Cancellation {
    pub reason: Reason,
    pub detail: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reason {
    OutOfStock,
    Fraud,
    PaymentDeclined,
    PaymentExpired,
    ShipmentFailed,
    Requested,
}

impl Cancellation {
    #[doc(hidden)]
    pub fn before_import() -> Self {
        Reason::Requested.because(Some("before it was imported".into()))
    }
}

impl Reason {
    pub(crate) fn because(self, detail: Option<String>) -> Cancellation {
        Cancellation { reason: self, detail }
    }
}

/// Names the `order-` streams, and holds what `OrderCreated` or `OrderImported` says.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Order {
    pub terms: Option<Arc<Terms>>,
    imported: Option<Arc<Imported>>,
    /// By number, less one.
    pub(crate) edits: Vec<Arc<Edit>>,
    refused_edits: Vec<u32>,
}

impl Aggregate for Order {
    const CATEGORY: &str = "order";
    type Event = OrderEvent;

    fn evolve(&mut self, event: &OrderEvent) {
        match event {
            OrderCreated(terms) => self.terms = Some(terms.clone()),
            OrderImported(imported) => {
                (self.terms, self.imported) = (Some(imported.terms.clone()), Some(imported.clone()))
            }
            EditRequested(edit) => self.edits.push(edit.clone()),
            EditRefused { edit, .. } => self.refused_edits.push(*edit),
            _ => {}
        }
    }
}

impl Order {
    #[doc(hidden)]
    pub fn edit(&self, number: u32) -> Option<&Arc<Edit>> {
        self.edits.get((number as usize).checked_sub(1)?)
    }

    /// The terms, with the lines of every edit that has not been refused. It is for looking up a
    /// line by its number, and the total stays as it was placed.
    #[doc(hidden)]
    pub fn with_added_lines(&self) -> Option<Arc<Terms>> {
        let all = 1..=self.edits.len() as u32;
        self.with_lines_of(all.filter(|edit| self.refused_edits.binary_search(edit).is_err()))
    }

    fn with_lines_of(&self, edits: impl IntoIterator<Item = u32>) -> Option<Arc<Terms>> {
        let mut terms = self.terms.clone()?;
        for edit in edits {
            Arc::make_mut(&mut terms).lines.extend_from_slice(&self.edit(edit)?.add);
        }
        Some(terms)
    }
}

/// What was ordered, if there is such an order.
pub(crate) fn terms_of(id: &str, streams: &mut Streams<'_>) -> Option<Arc<Terms>> {
    terms_with(id, [], streams)
}

/// The same, with the lines that these edits add. Services hear of an edit at different times, so
/// each names those that it has acted on.
pub(crate) fn terms_with(
    id: &str,
    edits: impl IntoIterator<Item = u32>,
    streams: &mut Streams<'_>,
) -> Option<Arc<Terms>> {
    streams.fact(id, |order: &Order| order.with_lines_of(edits))
}

/// Present if the order came from another system.
pub(crate) fn import_of(id: &str, streams: &mut Streams<'_>) -> Option<Arc<Imported>> {
    streams.fact(id, |order: &Order| order.terms.is_some().then(|| order.imported.clone()))?
}

pub(crate) fn edit_of(id: &str, edit: u32, streams: &mut Streams<'_>) -> Option<Arc<Edit>> {
    streams.fact(id, |order: &Order| order.edit(edit).cloned())
}
