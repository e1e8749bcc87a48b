//! The actions that staff can take on an order, and the requests by which each is tried.

use ciranda_domain::location::Locations;
use ciranda_domain::terms::Units;
use ciranda_views::orders::{LineView, OrderView};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use strum::VariantArray;

/// Bounds the work for an order with many lines, or a shop with many locations.
const TRIALS_MAX: usize = 32;

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, VariantArray)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "OrderActionName")]
pub enum Action {
    Review,
    Confirm,
    Decline,
    Retry,
    Sandbox,
    Accept,
    Unaccept,
    Dispatch,
    Reroute,
    Fail,
    Deliver,
    Lose,
    Edit,
    Contact,
    #[default]
    Cancel,
    ReturnRequest,
    CloseReturnRequests,
    Return,
    Refund,
    Settle,
    Chargeback,
    Replace,
    Note,
    Erase,
}

impl Action {
    /// Its route's name in the OpenAPI document.
    pub fn operation(self) -> &'static str {
        match self {
            Self::Review => "reviewOrder",
            Self::Confirm => "confirmPayment",
            Self::Decline => "declinePayment",
            Self::Retry => "retryPayment",
            Self::Sandbox => "answerSandboxChallenge",
            Self::Accept => "acceptShipment",
            Self::Unaccept => "unacceptShipment",
            Self::Dispatch => "dispatchParcel",
            Self::Reroute => "rerouteShipment",
            Self::Fail => "failShipment",
            Self::Deliver => "deliverParcel",
            Self::Lose => "loseParcel",
            Self::Edit => "editOrder",
            Self::Contact => "changeContact",
            Self::Cancel => "cancelOrder",
            Self::ReturnRequest => "requestReturn",
            Self::CloseReturnRequests => "closeReturnRequests",
            Self::Return => "receiveReturn",
            Self::Refund => "refundPayment",
            Self::Settle => "settleRefund",
            Self::Chargeback => "recordChargeback",
            Self::Replace => "placeOrder",
            Self::Note => "addNote",
            Self::Erase => "eraseContact",
        }
    }

    /// The least demanding bodies of its route. It can be done if any of them would be recorded.
    pub fn trials(self, order: &OrderView, locations: &Locations) -> Vec<Value> {
        let (text, free) = (unused_text(order), json!([{"quantity": 1, "unit_price": 0}]));
        let one_unit = || self.units(order).into_iter().flatten().map(|it| Units::new(it.line, 1));
        let mut trials = match self {
            Self::Accept | Self::Unaccept | Self::Dispatch | Self::Lose => vec![json!({})],
            Self::Cancel | Self::Decline | Self::CloseReturnRequests | Self::Erase => {
                vec![json!({})]
            }
            Self::Review => vec![json!({"decision": "approve"})],
            Self::Confirm => self.by_amount(order, order.payment.due.max(1)).into_iter().collect(),
            Self::Settle | Self::Chargeback => self.by_amount(order, 1).into_iter().collect(),
            Self::Retry => vec![json!({"token": text})],
            Self::Sandbox => vec![json!({"outcome": "fail"})],
            Self::Fail => vec![json!({"reason": text})],
            Self::Edit => vec![json!({"add": free})],
            Self::Contact => vec![json!({"name": text})],
            Self::Note => vec![json!({"text": text})],
            Self::Deliver => {
                let open = order.parcels.iter().filter(|parcel| parcel.delivered_at.is_none());
                open.map(|parcel| json!({"parcel": parcel.parcel})).collect()
            }
            Self::Reroute => {
                let held = order.locations();
                let to =
                    |to| held.iter().filter(move |from| *from != to).map(move |from| (from, to));
                let moves = locations.iter().flat_map(to).take(TRIALS_MAX);
                moves.map(|(from, to)| json!({"from": from, "to": to})).collect()
            }
            Self::ReturnRequest => one_unit().map(|units| json!({"lines": [units]})).collect(),
            Self::Return => {
                let back =
                    |line| json!({"lines": [{"line": line, "quantity": 1, "restock": false}]});
                one_unit().map(|units| back(units.line)).collect()
            }
            Self::Refund => {
                let others = [json!({"amount": 1}), json!({"shipping": true})];
                others
                    .into_iter()
                    .chain(one_unit().map(|units| json!({"lines": [units]})))
                    .collect()
            }
            Self::Replace => vec![json!({
                "replaces": order.id, "currency": order.currency, "lines": free,
                "payment": {"method": "external"},
            })],
        };
        trials.truncate(TRIALS_MAX);
        trials
    }

    /// Its body for an amount of money, if it takes one.
    pub fn by_amount(self, order: &OrderView, amount: i64) -> Option<Value> {
        match self {
            Self::Refund => Some(json!({"amount": amount})),
            Self::Confirm | Self::Settle | Self::Chargeback => {
                Some(json!({"amount": amount, "reference": unused_text(order)}))
            }
            _ => None,
        }
    }

    /// The units that it can name, if it takes any.
    pub fn units(self, order: &OrderView) -> Option<Vec<Units>> {
        let most: fn(&LineView) -> i64 = match self {
            Self::Edit | Self::Fail => |it| it.quantity - it.removed - it.shipped,
            Self::Dispatch => {
                |it| i64::from(it.ships) * (it.quantity - it.removed - it.shipped - it.backordered)
            }
            Self::Return => |it| i64::from(it.ships) * (it.shipped - it.returned),
            Self::ReturnRequest => {
                |it| i64::from(it.ships) * (it.shipped - it.returned - it.return_requested)
            }
            Self::Refund => |it| it.shipped - it.refunded,
            _ => return None,
        };
        let all = order.lines.iter().map(|line| Units::new(line.line, most(line)));
        Some(all.filter(|units| units.quantity > 0).collect())
    }
}

/// A name or a reference that the order cannot have already, since that would count as a repeat.
fn unused_text(order: &OrderView) -> String {
    format!("trial after {}", order.position)
}
