//! The words in which files say how far an order has come.

use std::str::FromStr;

use strum::VariantNames;

use crate::columns::fold;
use crate::field::Field;
use crate::quoted;
use crate::record::{Cell, Fault};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum State {
    Unpaid,
    PartiallyPaid,
    Paid,
    PartiallyRefunded,
    Refunded,
    Unshipped,
    PartiallyShipped,
    Shipped,
    Delivered,
    Cancelled,
}

use State::*;

/// As `fold` writes them.
const WORDS: [(State, &str); 10] = [
    (
        Unpaid,
        "unpaid pending pendingpayment awaitingpayment onhold \
         authorized authorised due overdue pendingavailability",
    ),
    (PartiallyPaid, "partiallypaid partlypaid"),
    (Paid, "paid captured settled succeeded success"),
    (PartiallyRefunded, "partiallyrefunded partlyrefunded"),
    (Refunded, "refunded fullyrefunded"),
    (
        Unshipped,
        "unshipped notshipped unfulfilled processing confirmed awaitingshipment awaitingfulfillment \
                 readytoship inprogress scheduled noteligible shipping",
    ),
    (PartiallyShipped, "partial partiallyshipped partlyshipped partiallyfulfilled"),
    (
        Shipped,
        "shipped dispatched despatched posted sent fulfilled complete completed intransit \
               shippedpickedup shippedoutfordelivery pendingwaitingforpickup",
    ),
    (Delivered, "delivered shippeddeliveredtobuyer"),
    (Cancelled, "cancelled canceled void voided failed expired declined restocked"),
];

/// `WORD=STATE`: what a word in a column of statuses means.
#[derive(Clone, Debug)]
pub struct StatusWord {
    word: String,
    state: State,
}

impl FromStr for StatusWord {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (word, state) =
            text.rsplit_once('=').ok_or("write WORD=STATE, like Versendet=shipped")?;
        let state = state.trim().parse().map_err(|_| {
            format!("there is no state {state:?}; the states are {}", State::VARIANTS.join(", "))
        })?;
        Ok(Self { word: fold(word), state })
    }
}

pub fn usual_meaning(text: &str) -> Option<State> {
    // WooCommerce writes `wc-completed`.
    let word = fold(text.trim_start_matches("wc-"));
    WORDS
        .iter()
        .find(|(_, words)| words.split_whitespace().any(|it| it == word))
        .map(|(state, _)| *state)
}

pub fn read(cell: Cell, own_words: &[StatusWord]) -> Result<State, Fault> {
    let word = fold(cell.text);
    if let Some(own) = own_words.iter().rfind(|own| own.word == word) {
        return Ok(own.state);
    }
    let Some(state) = usual_meaning(cell.text) else {
        let (word, states) = (quoted(cell.text), State::VARIANTS.join(", "));
        return Err(cell.fault(&format!(
            "is not known; say what it means with --status {word}=STATE, which is one of {states}"
        )));
    };
    // A word like `pending` or `completed` is about whatever its column is about.
    Ok(match (cell.field, state) {
        (Field::PaymentStatus, Unshipped) => Unpaid,
        (Field::PaymentStatus, PartiallyShipped) => PartiallyPaid,
        (Field::PaymentStatus, Shipped | Delivered) => Paid,
        (Field::FulfilmentStatus | Field::LineStatus, Unpaid) => Unshipped,
        _ => state,
    })
}
