use serde_json::json;

use super::*;
use crate::events::private::Private;
use crate::tests::events::*;

fn place(changes: serde_json::Value) -> Command {
    Command::Place(Box::new(placement(changes)))
}

fn contact_recorded() -> TestEvent {
    event::<Private>(
        ID,
        ContactRecorded {
            contact: placement(json!({})).contact,
            token: Some("tok".into()),
            billing: None,
            customer: None,
            return_url: None,
        },
    )
}

fn cancelled() -> TestEvent {
    order(OrderCancelled(Reason::Requested.because(None)))
}

#[test]
fn a_new_order_keeps_its_buyer_in_a_stream_apart() {
    given(service(&rules()), [])
        .when(ID, place(json!({})))
        .answers(Answer { id: Some(ID.into()), ..Answer::default() })
        .then([contact_recorded(), placed()]);
}

#[test]
fn the_same_order_sent_again_is_placed_once() {
    given(service(&rules()), [contact_recorded(), placed()]).when(ID, place(json!({}))).then([]);
}

#[test]
fn another_order_cannot_take_the_same_number() {
    given(service(&rules()), [contact_recorded(), placed()])
        .when(ID, place(json!({"shipping_fee": 0})))
        .then_refused(Refusal::OrderIdTaken(vec!["total"]));
}

#[test]
fn an_order_that_is_out_of_stock_is_cancelled_and_says_what_is_short() {
    let short = vec![Shortage { sku: "A".into(), wanted: 3, available: 2 }];
    let cause = Reason::OutOfStock.because(Some("A: 3 wanted, 2 available".into()));
    given(service(&rules()), [placed()])
        .when_told(reservation(StockRejected { short, imported: false }))
        .then([order(OrderCancelled(cause))]);
}

#[test]
fn a_buyer_can_ask_to_cancel_until_everything_is_dispatched() {
    let cancel = || Command::Cancel(Cancel::default());
    given(service(&rules()), [placed(), dispatched(1, &[(1, 1)], false)])
        .when(ID, cancel())
        .then([order(CancellationRequested { reason: None })]);
    given(service(&rules()), [placed(), dispatched(1, EVERYTHING, true)])
        .when(ID, cancel())
        .then_refused(Refusal::TooLateToCancel);
}

#[test]
fn an_order_is_delivered_when_the_last_of_its_parcels_arrives() {
    let arrived = |parcel| shipment(ShipmentDelivered { parcel });
    let shipped = || {
        [
            placed(),
            dispatched(1, &[(1, 3)], false),
            dispatched(2, &[(2, 1)], true),
            order(OrderShipped {}),
        ]
    };
    given(service(&rules()), shipped()).when_told(arrived(2)).then([]);
    given(service(&rules()), shipped().into_iter().chain([arrived(2)]))
        .when_told(arrived(1))
        .then([order(OrderDelivered {})]);
}

#[test]
fn the_address_cannot_change_once_a_parcel_is_on_its_way() {
    given(service(&rules()), [placed(), dispatched(1, &[(1, 1)], false)])
        .when(ID, Command::ChangeContact(Box::default()))
        .then_refused(Refusal::AlreadyDispatched);
}

#[test]
fn a_buyer_is_forgotten_only_once_the_order_and_its_charge_have_ended() {
    let erase = |past: Vec<TestEvent>| {
        given(service(&rules()), past).when(ID, Command::EraseContact(Erase::default()))
    };
    erase(vec![placed()]).then_refused(Refusal::OrderStillOpen);
    erase(vec![placed(), charge_requested(), cancelled()])
        .then_refused(Refusal::ChargeOutcomeUnknown);
    erase(vec![placed(), cancelled()]).then([
        event::<Private>(ID, ContactErased { kept: None }),
        event::<Order>(ID, OrderContactErased { billing_kept: false }),
    ]);
}

#[test]
fn the_billing_can_outlive_one_erasure_if_there_is_an_invoice_to_keep_it_for() {
    let erase = |keep_billing, past: Vec<TestEvent>| {
        let past = [contact_recorded(), placed(), cancelled()].into_iter().chain(past);
        given(service(&rules()), past).when(ID, Command::EraseContact(Erase { keep_billing }))
    };
    let erased =
        |kept: Option<Buyer>| event::<Private>(ID, ContactErased { kept: kept.map(Arc::new) });
    let buyer = || Some(Buyer::Contact(Billing::default()));
    let told = |billing_kept| event::<Order>(ID, OrderContactErased { billing_kept });
    erase(true, vec![paid()]).then([erased(buyer()), told(true)]);
    erase(true, vec![paid(), erased(buyer())]).then([]);
    erase(false, vec![paid(), erased(buyer())]).then([erased(None), told(false)]);
    erase(true, vec![paid(), erased(None)]).then([]);
    erase(true, vec![payment(crate::events::payment::PaymentAbandoned {})])
        .then([erased(None), told(false)]);
}

#[test]
fn an_order_sent_again_for_another_billing_party_is_not_a_repeat() {
    given(service(&rules()), [contact_recorded(), placed()])
        .when(ID, place(json!({"billing": {"company": "Other Ltd"}})))
        .then_refused(Refusal::OrderIdTaken(vec![]));
}

#[test]
fn a_billing_form_that_was_left_empty_leaves_the_invoice_to_the_contact() {
    given(service(&rules()), [])
        .when(ID, place(json!({"billing": {"name": "", "address": {"city": " "}}})))
        .then([contact_recorded(), placed()]);
}
