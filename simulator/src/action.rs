//! The commands that clients send, and which they are likely to send when.

use ciranda_command_api::ledger::Ledger;
use ciranda_domain::events::shipment::Returned;
use ciranda_domain::location::Location;
use ciranda_domain::money::Amount;
use ciranda_domain::services::order::Placement;
use ciranda_domain::services::{fraud, inventory, order, payment, shipping};
use ciranda_domain::terms::{Method, Units};
use ciranda_kernel::Position;
use ciranda_runtime::{CommandError, Context, Failure};
use serde_json::{Value, json};

use crate::cluster::Node;
use crate::edits;
use crate::placement::{GIFT_CARD, SECRET, card, contact};
use crate::shop::Shop;
use crate::stock;

const NO_ORDER: &str = "there is no such order";

#[derive(Clone, strum::IntoStaticStr)]
pub enum Action {
    Receive(inventory::Receive),
    Count(inventory::Count),
    Move(inventory::Move),
    Expect(i64),
    Reroute(inventory::Reroute),
    Place(Box<Placement>),
    Import(Box<order::OrderImport>),
    Cancel,
    ChangeContact(i64),
    Note,
    /// With whether to keep the billing.
    Erase(bool),
    Review(bool),
    /// With a number that makes its reference.
    Confirm(Amount, i64),
    Decline,
    Retry(&'static str),
    /// Of money that came outside the gateway, with such a number and the tender.
    ChargeBack(Amount, i64, &'static str),
    /// With such a number, and the refund that it names.
    Settle(Amount, i64, Option<u32>),
    RefundAmount(Amount),
    /// Units, the shipping, or both.
    RefundItems(Option<Units>, bool),
    Dispatch(Option<Units>, Option<Location>),
    Deliver(Option<u32>),
    /// Only these units, or all.
    Fail(Option<Units>),
    Edit(order::EditRequest),
    Accept,
    Unaccept,
    Lose(Option<u32>),
    RequestReturn(Units),
    CloseReturnRequests,
    /// With whether to refund them.
    Return(Vec<Returned>, Option<Location>, bool),
}

/// What the log must hold once a command is acknowledged.
pub enum Effect {
    /// One event of this type from this very command. It takes an idempotency key to repeat safely.
    Own(&'static str),
    /// An event of one of these types, which another command may have caused first.
    Shared(&'static [&'static str]),
    /// At most one commit.
    Optional,
}

impl Action {
    /// The order that it makes, if it makes one.
    pub fn order(&self) -> Option<&Placement> {
        match self {
            Self::Place(order) => Some(order),
            Self::Import(import) => Some(&import.order),
            _ => None,
        }
    }

    pub fn effect(&self) -> Effect {
        use Effect::{Own, Shared};
        match self {
            Self::Receive(_) => Own("StockReceived"),
            Self::Count(_) => Own("StockCounted"),
            Self::Move(_) => Own("UnitsMoved"),
            Self::Expect(_) => Own("UnitsExpected"),
            Self::Reroute(_) => Own("StockRerouted"),
            Self::RefundAmount(_) | Self::RefundItems(..) => Own("RefundRequested"),
            Self::Dispatch(..) => Own("ShipmentDispatched"),
            Self::Return(..) => Own("ReturnReceived"),
            Self::Place(_) => Shared(&["OrderCreated"]),
            Self::Import(_) => Shared(&["OrderImported"]),
            // An order may have been imported as cancelled or delivered already.
            Self::Cancel => Shared(&["CancellationRequested", "OrderCancelled", "OrderImported"]),
            Self::ChangeContact(_) => Shared(&["ContactChanged"]),
            Self::Note => Own("NoteAdded"),
            Self::Erase(_) => Shared(&["OrderContactErased"]),
            Self::Review(true) => Shared(&["FraudCleared"]),
            Self::Review(false) => Shared(&["FraudRejected"]),
            Self::Confirm(..) => Shared(&["PaymentReceived"]),
            Self::Decline => Shared(&["PaymentFailed"]),
            Self::Retry(_) => Shared(&["ChargeRequested", "VoidRequested", "CaptureRequested"]),
            Self::ChargeBack(..) => Shared(&["PaymentChargedBack"]),
            Self::Settle(..) => Shared(&["PaymentRefunded"]),
            Self::Deliver(_) => Shared(&["ShipmentDelivered", "ParcelLost", "OrderImported"]),
            Self::Fail(_) => Shared(&["ShipmentFailed", "ShipmentAmended"]),
            Self::Edit(_) => Own("EditRequested"),
            Self::RequestReturn(_) => Own("ReturnRequested"),
            Self::Accept => Shared(&["PickingStarted"]),
            Self::Lose(_) => Shared(&["ParcelLost"]),
            // These are accepted even if there is nothing to end.
            Self::Unaccept | Self::CloseReturnRequests => Effect::Optional,
        }
    }

    /// Returns the answer, or `None` for a refusal.
    pub async fn submit(
        self,
        node: &Node,
        id: &str,
        context: Context,
    ) -> Result<Option<(Value, Position)>, Failure> {
        use fraud::{Decision, FraudService as Fraud};
        use inventory::{Command as I, InventoryService as Inventory};
        use order::{Command as O, OrderService as Order};
        use payment::{Command as P, PaymentService as Payment};
        use shipping::{Command as S, ShippingService as Shipping};
        macro_rules! to {
            ($service:ty, $command:expr) => {{
                match node.handlers.of::<$service>().submit(id, $command, context).await {
                    Ok(done) => Ok(Some((json!(done.answer), done.position))),
                    // A client names only orders that it has placed, so that refusal would be wrong.
                    Err(CommandError::Refused(why)) if why.to_string() != NO_ORDER => Ok(None),
                    Err(CommandError::Stale) => Ok(None),
                    Err(error) => Err(error.into()),
                }
            }};
        }
        let refund = |amount, lines, shipping| {
            P::Refund(payment::Refund { amount, lines, shipping, reason: None })
        };
        match self {
            Self::Receive(receipt) => to!(Inventory, I::Receive(receipt)),
            Self::Count(count) => {
                let ledger = Ledger::new(node.operations.runtime().reader(), id);
                to!(Inventory, ledger.command(count, &node.locations).await?)
            }
            Self::Move(units) => to!(Inventory, I::Move(units)),
            Self::Expect(quantity) => to!(Inventory, I::Expect(inventory::Expect { quantity })),
            Self::Reroute(reroute) => to!(Inventory, I::Reroute(reroute)),
            Self::Place(placement) => to!(Order, O::Place(placement)),
            Self::Import(import) => to!(Order, O::Import(import)),
            Self::Cancel => to!(Order, O::Cancel(order::Cancel::default())),
            Self::ChangeContact(n) => to!(Order, O::ChangeContact(Box::new(contact(n)))),
            Self::Note => to!(Order, O::AddNote(order::NewNote { text: SECRET.into() })),
            Self::Erase(keep_billing) => to!(Order, O::EraseContact(order::Erase { keep_billing })),
            Self::Review(approve) => {
                let decision = if approve { Decision::Approve } else { Decision::Reject };
                to!(Fraud, fraud::Command::Review(fraud::Review { decision, note: None }))
            }
            Self::Confirm(amount, n) => {
                let (reference, tender) = (n.to_string(), (n == 2).then(|| "cash".into()));
                to!(Payment, P::Confirm(payment::Transfer { amount, reference, tender }))
            }
            Self::Decline => to!(Payment, P::Decline(payment::Decline::default())),
            Self::Retry(token) => {
                to!(Payment, P::Retry(payment::Retry { token: token.into(), ..Default::default() }))
            }
            Self::ChargeBack(amount, n, tender) => {
                let (reference, tender) = (n.to_string(), Some(tender.into()));
                to!(Payment, P::ChargeBack(payment::Chargeback { amount, reference, tender }))
            }
            Self::Settle(amount, n, refund_id) => {
                let reference = n.to_string();
                to!(Payment, P::Settle(payment::Settlement { amount, reference, refund_id }))
            }
            Self::RefundAmount(amount) => to!(Payment, refund(Some(amount), None, false)),
            Self::RefundItems(units, shipping) => {
                to!(Payment, refund(None, units.map(|units| vec![units]), shipping))
            }
            Self::Dispatch(units, location) => {
                let (tracking, lines) = (Some(id.into()), units.map(|units| vec![units]));
                to!(
                    Shipping,
                    S::Dispatch(shipping::Dispatch { carrier: None, tracking, lines, location })
                )
            }
            Self::Deliver(parcel) => to!(Shipping, S::Deliver(shipping::Deliver { parcel })),
            Self::Fail(units) => {
                let (reason, lines) = ("damaged".into(), units.map(|units| vec![units]));
                to!(Shipping, S::Fail(shipping::Fail { reason, lines }))
            }
            Self::Edit(request) => to!(Order, O::Edit(request)),
            Self::Accept => to!(Shipping, S::Accept),
            Self::Unaccept => to!(Shipping, S::Unaccept),
            Self::Lose(parcel) => to!(Shipping, S::Lose(shipping::Lose { parcel, reason: None })),
            Self::RequestReturn(units) => {
                to!(
                    Shipping,
                    S::RequestReturn(shipping::ReturnRequest { lines: vec![units], reason: None })
                )
            }
            Self::CloseReturnRequests => to!(Shipping, S::CloseReturnRequests),
            Self::Return(lines, location, refund) => {
                to!(Shipping, S::Return(shipping::Return { lines, location, reason: None, refund }))
            }
        }
    }

    /// Mostly something that suits how far the order has got, and sometimes anything at all.
    /// `None` waits.
    pub fn choose(shop: &Shop, id: &str, placement: &Placement) -> Option<Self> {
        use Action::*;
        let (dice, has) = (&shop.dice, |kind| shop.has_seen(id, kind));
        let total = placement.worth().max(1);
        let amount = dice.pick(&[total, total, (total + 1) / 2, dice.number(1..=total + 50)]);
        let maybe = || stock::location(shop).filter(|_| dice.one_in(2));
        let line = dice.index(placement.lines.len() + usize::from(has("OrderEdited"))) as u32 + 1;
        let units = Units::new(line, dice.pick(&[1, 1, 2]));
        let back = vec![Returned { line, quantity: 1, restock: !dice.one_in(3) }];
        let back = Return(back, maybe(), dice.one_in(2));
        let request = if has("ReturnRequested") && dice.one_in(3) {
            CloseReturnRequests
        } else {
            RequestReturn(units)
        };
        let (edit, fail) =
            (Edit(edits::draw(dice, placement, units)), Fail(dice.one_in(2).then_some(units)));
        let picking = if has("PickingStarted") && !dice.one_in(3) { Unaccept } else { Accept };
        let lose = Lose(dice.pick(&[None, Some(1), Some(2)]));
        let (confirm, erase) = (Confirm(amount, dice.number(1..=3)), Erase(dice.one_in(2)));
        let refund_id = dice.pick(&[None, None, Some(1), Some(2)]);
        let settle = Settle(amount / dice.pick(&[2, 8]) + 1, dice.number(1..=3), refund_id);
        let shipping = RefundItems(None, true);
        let items = dice.pick(&[
            RefundItems(Some(units), dice.one_in(4)),
            RefundItems(Some(units), false),
            shipping.clone(),
        ]);
        let (part, rest) = (Dispatch(Some(units), maybe()), Dispatch(None, maybe()));
        let reroute =
            stock::two_locations(shop).map(|[from, to]| Reroute(inventory::Reroute { from, to }));
        let is_rerouted =
            reroute.is_some() && has("StockReserved") && !has("OrderShipped") && dice.one_in(4);
        let deliver = Deliver(dice.pick(&[None, None, Some(1), Some(2)]));
        // A replacement may start with a contact that the earlier order was changed to.
        let contact = dice.number(if placement.replaces.is_some() { 4..=5 } else { 1..=2 });
        let (refund, contact) = (RefundAmount(amount), ChangeContact(contact));
        let retry = Retry(card(dice));
        let tender = dice.pick(&["external", "external", GIFT_CARD]);
        let chargeback = ChargeBack(amount / dice.pick(&[1, 4]) + 1, dice.number(1..=2), tender);
        let has_debt = (has("DebtIncurred") || has("HoldLapsed")) && !has("PaymentSucceeded");
        let may_edit = (has("OrderPaid") || has("OrderConfirmed"))
            && !has("OrderShipped")
            && !has("OrderCancelled");
        Some(if is_rerouted {
            reroute?
        } else if dice.one_in(8) {
            dice.pick(&[
                Cancel,
                Cancel,
                contact,
                Note,
                erase,
                shipping,
                Review(true),
                confirm,
                settle,
                refund,
                rest,
                retry,
                chargeback,
                Decline,
                edit,
            ])
        } else if (has_debt || (has("OrderEdited") && !has("BalanceCleared"))) && dice.one_in(3) {
            dice.pick(&[confirm, retry])
        } else if may_edit && dice.one_in(3) {
            dice.pick(&[edit.clone(), edit.clone(), edit, picking])
        } else if has("OrderImported") && (!has("StockReserved") || dice.one_in(3)) {
            dice.pick(&[
                deliver, lose, request, back, items, refund, settle, confirm, retry, Cancel,
            ])
        } else if has("OrderCancelled") {
            dice.pick(&[confirm, settle, erase, Cancel, chargeback])
        } else if has("OrderShipped") {
            dice.pick(&[deliver, lose, request, back, items, refund, settle, erase])
        } else if has("ShipmentDispatched") {
            dice.pick(&[part, rest, deliver, request, back, items, Cancel, fail])
        } else if has("ShipmentRequested") {
            dice.pick(&[part.clone(), part, rest.clone(), rest, refund, contact, Cancel, fail])
        } else if has("FraudHeld") && !has("FraudCleared") && dice.one_in(2) {
            Review(!dice.one_in(4))
        } else if has("PaymentRequested") && placement.payment.method == Method::External {
            if dice.one_in(8) { Decline } else { confirm }
        } else if (has("ChargeDeclined") || has("ChargeChallenged")) && dice.one_in(2) {
            dice.pick(&[retry.clone(), retry.clone(), retry, Cancel])
        } else {
            return None;
        })
    }
}
