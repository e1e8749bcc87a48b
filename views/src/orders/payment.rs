//! An order's money as the API shows it, and how the payment's events change that. It is pure.

// The events' enums are open to later types. This lint fails until a new one is named here.
#![deny(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]

use ciranda_domain::events::order::Reason;
use ciranda_domain::events::payment::{PaymentEvent, RefundPart};
use ciranda_domain::money::Amount;
use ciranda_domain::terms::{Method, Terms};
use ciranda_kernel::{SmolStr, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PaymentView {
    pub method: Method,
    /// All that was received, refunds aside.
    pub paid: Amount,
    pub refunded: Amount,
    /// Asked back, and not yet returned.
    pub refund_due: Amount,
    /// What the buyer must still pay, beyond receipts and holds. Zero once the order is cancelled.
    #[serde(default)]
    pub due: Amount,
    /// By when, once the order has been invoiced unpaid.
    pub due_at: Option<Timestamp>,
    /// Taken before the order was placed. It joins `paid` once screening has ended.
    #[serde(default)]
    pub prepaid: Amount,
    /// Taken off what was due, for goods that were invoiced and not sent.
    #[serde(default)]
    pub credited: Amount,
    /// Once units have been added or removed: all that the buyer has paid or has yet to pay,
    /// refunds aside.
    pub payable: Option<Amount>,
    /// Held on the card now, or being captured.
    #[serde(default)]
    pub authorised: Amount,
    /// When that hold lapses.
    pub capture_before: Option<Timestamp>,
    /// Taken back by the buyer's bank, less any dispute that the shop has won.
    #[serde(default)]
    pub charged_back: Amount,
    /// How many times a card has been tried.
    #[serde(default)]
    pub attempts: u32,
    /// Whether the buyer has a challenge to answer.
    #[serde(default)]
    pub challenged: bool,
    /// The gateway's code, if the last attempt failed or its hold lapsed.
    pub last_error: Option<String>,
    #[serde(default)]
    pub receipts: Vec<Receipt>,
    /// A refund that goes to several tenders has an entry for each.
    #[serde(default)]
    pub refunds: Vec<RefundView>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Receipt {
    pub amount: Amount,
    pub tender: SmolStr,
    pub reference: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "OrderRefund")]
pub struct RefundView {
    pub refund_id: u32,
    pub tender: SmolStr,
    /// The sum of the next three.
    pub amount: Amount,
    pub refunded: Amount,
    pub owed: Amount,
    /// Not owed, because the buyer has had it back in another way.
    pub waived: Amount,
    /// Why the gateway did not pay it, or `charged_back`.
    pub error: Option<String>,
}

impl PaymentView {
    pub(super) fn new(terms: &Terms) -> Self {
        let prepaid = terms.paid_in_advance();
        Self {
            method: terms.payment.method,
            paid: 0,
            refunded: 0,
            refund_due: 0,
            due: terms.total - prepaid,
            due_at: None,
            prepaid,
            credited: 0,
            payable: None,
            authorised: 0,
            capture_before: None,
            charged_back: 0,
            attempts: 0,
            challenged: false,
            last_error: None,
            receipts: Vec::new(),
            refunds: Vec::new(),
        }
    }

    /// What is missing of an order's total.
    pub(super) fn missing(&self, total: Amount) -> Amount {
        let payable = self.payable.unwrap_or(total - self.credited);
        (payable - self.paid.max(self.prepaid) - self.authorised).max(0)
    }

    /// The tender of a receipt with these fields.
    pub(crate) fn tender_of(&self, tender: &Option<String>, attempt: Option<u32>) -> SmolStr {
        let method = if attempt.is_some() { Method::Card } else { self.method };
        tender.as_ref().map_or(SmolStr::new_static(method.into()), SmolStr::from)
    }

    pub(crate) fn part(&self, refund_id: u32, part: u32) -> Option<&RefundView> {
        self.refunds.get(self.index_of(refund_id, part))
    }

    pub(super) fn apply(&mut self, event: &PaymentEvent) {
        use PaymentEvent::*;
        match *event {
            PaymentRequested { method, .. } => self.attempts = u32::from(method == Method::Card),
            ChargeRequested { attempt, .. } => (self.attempts, self.last_error) = (attempt, None),
            ChargeChallenged { .. } => self.challenged = true,
            VoidRequested { .. } => self.challenged = false,
            PaymentAuthorised { amount, capture_before, .. } => {
                self.end_attempt(None);
                (self.authorised, self.capture_before) = (amount, Some(capture_before));
            }
            ChargeVoided { .. } => self.end_attempt(None),
            ChargeDeclined { ref detail, .. } | HoldLapsed { ref detail, .. } => {
                self.end_attempt(Some(detail.clone()))
            }
            PaymentFailed(ref cause) if cause.reason == Reason::PaymentDeclined => {
                self.end_attempt(cause.detail.clone())
            }
            PaymentReceived { amount, ref reference, ref tender, attempt, .. } => {
                if tender.is_none() && (attempt.is_some() || self.method == Method::Card) {
                    self.end_attempt(None);
                }
                let (tender, reference) = (self.tender_of(tender, attempt), reference.clone());
                self.paid += amount;
                self.receipts.push(Receipt { amount, tender, reference });
            }
            DebtIncurred { due_at, .. } => self.due_at = Some(due_at),
            DebtCredited { amount, .. } => {
                self.credited += amount;
                self.payable = self.payable.map(|payable| payable - amount);
            }
            PaymentAdjusted(ref adjustment) => {
                self.payable = Some(adjustment.payable);
                self.due_at = self.due_at.or(adjustment.due_at);
            }
            CaptureRequested { amount, .. } => self.authorised = amount,

            RefundRequested { refund_id, method, amount, ref parts, .. } => {
                self.refund_due += amount;
                self.refunds.extend(RefundPart::of(method, amount, parts).into_iter().map(
                    |part| {
                        let (tender, amount) = (part.tender.into(), part.amount);
                        let (refunded, waived, error) = Default::default();
                        RefundView {
                            refund_id,
                            tender,
                            amount,
                            refunded,
                            owed: amount,
                            waived,
                            error,
                        }
                    },
                ));
            }
            PaymentRefunded(ref payout) => {
                self.shift(payout.refund_id, payout.part, payout.amount, 0)
            }
            RefundFailed { refund_id, part, ref detail, .. } => {
                self.on_part(refund_id, part, |part| part.error = Some(detail.clone()))
            }
            RefundReversed { refund_id, part, amount, ref detail, .. } => {
                self.shift(refund_id, part, -amount, 0);
                self.on_part(refund_id, part, |part| part.error = Some(detail.clone()));
            }
            RefundWaived { refund_id, part, amount, .. } => {
                self.shift(refund_id, part, 0, amount);
                self.on_part(refund_id, part, |part| {
                    part.error.get_or_insert_with(|| "charged_back".into());
                });
            }
            RefundReinstated { refund_id, part, amount, .. } => {
                self.shift(refund_id, part, 0, -amount)
            }
            PaymentChargedBack { amount, .. } => self.charged_back += amount,
            ChargebackReversed { amount, .. } => self.charged_back -= amount,

            PaymentSucceeded { .. } => self.last_error = None,
            PaymentFailed(_) | PaymentAbandoned { .. } | PaymentDeadlinePassed { .. } => {}
            PaymentDeferred { .. } | BalanceCleared { .. } => {}
            _ => {}
        }
    }

    fn end_attempt(&mut self, error: Option<String>) {
        (self.authorised, self.capture_before) = (0, None);
        (self.challenged, self.last_error) = (false, error);
    }

    /// Moves money out of what a refund's part owes.
    fn shift(&mut self, refund_id: u32, part: u32, refunded: Amount, waived: Amount) {
        self.refunded += refunded;
        self.refund_due -= refunded + waived;
        self.on_part(refund_id, part, |part| {
            (part.refunded, part.waived) = (part.refunded + refunded, part.waived + waived);
            part.owed -= refunded + waived;
        });
    }

    fn on_part(&mut self, refund_id: u32, part: u32, change: impl FnOnce(&mut RefundView)) {
        let index = self.index_of(refund_id, part);
        if let Some(part) = self.refunds.get_mut(index) {
            change(part);
        }
    }

    fn index_of(&self, refund_id: u32, part: u32) -> usize {
        self.refunds.partition_point(|earlier| earlier.refund_id < refund_id) + part as usize
    }
}
