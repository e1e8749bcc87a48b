//! The commands that clients send, and which they are likely to send when.

use ciranda_domain::events::private::Contact;
use ciranda_domain::events::shipment::Returned;
use ciranda_domain::money::Amount;
use ciranda_domain::services::order::{PaymentChoice, Placement};
use ciranda_domain::services::{fraud, inventory, order, payment, shipping};
use ciranda_domain::terms::{Line, Method, Units};
use ciranda_kernel::Position;
use ciranda_runtime::{CommandError, CommandHandlers, Context, Failure};
use serde_json::{Value, json};

use crate::cluster::{BLOCKED_CUSTOMER, FAR_OFF};
use crate::dice::Dice;
use crate::gateway::{BAD_CARD, GOOD_CARD};
use crate::shop::Shop;

pub const SKUS: [&str; 3] = ["A", "B", "C"];
/// Every piece of personal data holds this word, so a leak can be searched for.
pub const SECRET: &str = "secret";

#[derive(Clone, strum::IntoStaticStr)]
pub enum Action {
    Receive(i64),
    Count(i64),
    Place(Box<Placement>),
    Cancel,
    ChangeContact(i64),
    Erase,
    Review(bool),
    /// With a number that makes its reference.
    Confirm(Amount, i64),
    Settle(Amount, i64),
    RefundAmount(Amount),
    RefundUnits(Units),
    Dispatch(Option<Units>),
    Deliver(Option<u32>),
    Fail,
    Return(Returned),
}

/// What the log must hold once a command is acknowledged.
pub enum Effect {
    /// One event of this type from this very command. It takes an idempotency key to repeat safely.
    Own(&'static str),
    /// An event of one of these types, which another command may have caused first.
    Shared(&'static [&'static str]),
}

impl Action {
    pub fn effect(&self) -> Effect {
        use Effect::{Own, Shared};
        match self {
            Self::Receive(_) => Own("StockReceived"),
            Self::Count(_) => Own("StockCounted"),
            Self::RefundAmount(_) | Self::RefundUnits(_) => Own("RefundRequested"),
            Self::Dispatch(_) => Own("ShipmentDispatched"),
            Self::Return(_) => Own("ReturnReceived"),
            Self::Place(_) => Shared(&["OrderCreated"]),
            Self::Cancel => Shared(&["CancellationRequested", "OrderCancelled"]),
            Self::ChangeContact(_) => Shared(&["ContactChanged"]),
            Self::Erase => Shared(&["ContactErased"]),
            Self::Review(true) => Shared(&["FraudCleared"]),
            Self::Review(false) => Shared(&["FraudRejected"]),
            Self::Confirm(..) => Shared(&["PaymentReceived"]),
            Self::Settle(..) => Shared(&["PaymentRefunded"]),
            Self::Deliver(_) => Shared(&["ShipmentDelivered"]),
            Self::Fail => Shared(&["ShipmentFailed"]),
        }
    }

    /// Returns the answer, or `None` for a refusal.
    pub async fn submit(
        self,
        handlers: &CommandHandlers,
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
                match handlers.of::<$service>().submit(id, $command, context).await {
                    Ok(done) => Ok(Some((json!(done.answer), done.position))),
                    Err(CommandError::Refused(_)) => Ok(None),
                    Err(error) => Err(error.into()),
                }
            }};
        }
        let transfer = |amount, n: i64| payment::Transfer { amount, reference: n.to_string() };
        let refund = |amount, lines| P::Refund(payment::Refund { amount, lines, reason: None });
        match self {
            Self::Receive(quantity) => to!(Inventory, I::Receive(inventory::Receive { quantity })),
            Self::Count(on_hand) => {
                to!(Inventory, I::Count(inventory::Count { on_hand, reason: None }))
            }
            Self::Place(placement) => to!(Order, O::Place(placement)),
            Self::Cancel => to!(Order, O::Cancel(order::Cancel::default())),
            Self::ChangeContact(n) => to!(Order, O::ChangeContact(Box::new(contact(n)))),
            Self::Erase => to!(Order, O::EraseContact),
            Self::Review(approve) => {
                let decision = if approve { Decision::Approve } else { Decision::Reject };
                to!(Fraud, fraud::Command::Review(fraud::Review { decision, note: None }))
            }
            Self::Confirm(amount, n) => to!(Payment, P::Confirm(transfer(amount, n))),
            Self::Settle(amount, n) => to!(Payment, P::Settle(transfer(amount, n))),
            Self::RefundAmount(amount) => to!(Payment, refund(Some(amount), None)),
            Self::RefundUnits(units) => to!(Payment, refund(None, Some(vec![units]))),
            Self::Dispatch(units) => {
                let (tracking, lines) = (Some(id.into()), units.map(|units| vec![units]));
                to!(Shipping, S::Dispatch(shipping::Dispatch { carrier: None, tracking, lines }))
            }
            Self::Deliver(parcel) => to!(Shipping, S::Deliver(shipping::Deliver { parcel })),
            Self::Fail => to!(Shipping, S::Fail(shipping::Fail { reason: "damaged".into() })),
            Self::Return(back) => to!(Shipping, S::Return(shipping::Return { lines: vec![back] })),
        }
    }

    /// Mostly something that suits how far the order has got, and sometimes anything at all.
    /// `None` waits.
    pub fn choose(shop: &Shop, id: &str, placement: &Placement) -> Option<Self> {
        use Action::*;
        let (dice, has) = (&shop.dice, |kind| shop.has_seen(id, kind));
        let total = placement.total.unwrap_or(0).max(1);
        let amount = dice.pick(&[total, total, (total + 1) / 2, dice.number(1..=total + 50)]);
        let line = dice.index(placement.lines.len()) as u32 + 1;
        let units = Units::new(line, dice.pick(&[1, 1, 2]));
        let back = Return(Returned { line, quantity: 1, restock: !dice.one_in(3) });
        let (confirm, settle) =
            (Confirm(amount, dice.number(1..=3)), Settle(amount / 2 + 1, dice.number(1..=3)));
        let (part, rest) = (Dispatch(Some(units)), Dispatch(None));
        let deliver = Deliver(dice.pick(&[None, None, Some(1), Some(2)]));
        let (refund, contact) = (RefundAmount(amount), ChangeContact(dice.number(1..=2)));
        Some(if dice.one_in(8) {
            dice.pick(&[
                Cancel,
                Cancel,
                contact,
                Erase,
                Review(true),
                confirm,
                settle,
                refund,
                rest,
            ])
        } else if has("OrderCancelled") {
            dice.pick(&[confirm, settle, Erase, Cancel])
        } else if has("OrderShipped") {
            dice.pick(&[deliver, back, RefundUnits(units), refund, settle, Erase])
        } else if has("ShipmentDispatched") {
            dice.pick(&[part, rest, deliver, back, RefundUnits(units), Cancel, Fail])
        } else if has("ShipmentRequested") {
            dice.pick(&[part.clone(), part, rest.clone(), rest, refund, contact, Cancel, Fail])
        } else if has("FraudHeld") && !has("FraudCleared") && dice.one_in(2) {
            Review(!dice.one_in(4))
        } else if has("PaymentRequested") && placement.payment.method == Method::External {
            confirm
        } else {
            return None;
        })
    }
}

pub fn placement(shop: &Shop) -> Placement {
    let dice = &shop.dice;
    let free = dice.one_in(25);
    let lines: Vec<_> = (0..dice.number(1..=3)).map(|_| line(dice, free)).collect();
    let shipping_fee = if free { 0 } else { dice.pick(&[0, 395]) };
    let payment = if dice.one_in(2) {
        let token = Some(if dice.one_in(6) { BAD_CARD } else { GOOD_CARD }.into());
        PaymentChoice { method: Method::Card, token, paid: None, expires_at: None }
    } else {
        let wait = dice.pick(&[None, None, Some(dice.millis(0..=800)), Some(FAR_OFF)]);
        let (paid, expires_at) = (Some(dice.one_in(3)), wait.map(|wait| shop.now() + wait));
        PaymentChoice { method: Method::External, token: None, paid, expires_at }
    };
    let customer = if dice.one_in(20) { BLOCKED_CUSTOMER } else { dice.pick(&["x", "y", "z"]) };
    Placement {
        id: None,
        customer_id: Some(customer.into()),
        currency: dice.pick(&["GBP", "GBP", "JPY"]).into(),
        ordered_at: None,
        total: Some(lines.iter().map(Line::total).sum::<Amount>() + shipping_fee),
        lines,
        shipping_fee,
        payment,
        contact: Some(contact(0)),
        notify: Some(dice.one_in(3)),
    }
}

fn line(dice: &Dice, free: bool) -> Line {
    let money = |most| if free { 0 } else { dice.number(most / 5..=most) };
    let mut line = Line::default();
    (line.sku, line.quantity) =
        ((!dice.one_in(8)).then(|| dice.pick(&SKUS).into()), dice.number(1..=3));
    (line.unit_price, line.discount, line.tax) = (money(500), money(100), money(70));
    line
}

fn contact(n: i64) -> Contact {
    Contact { email: Some(format!("{SECRET}{n}@example.com")), ..Contact::default() }
}
