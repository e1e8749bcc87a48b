//! Whether a refund may be sent when the log has lost events, and with them perhaps the same refund.

use ciranda_domain::events::payment::{Payment, PaymentEvent};
use ciranda_domain::services::payment::{Card, Report};
use ciranda_kernel::{Aggregate, StreamName};
use ciranda_runtime::{Failure, load};

use super::request::{Request, charges_taken};
use super::{Call, Gateway, GatewayAnswer};

/// The refund's answer, or `None` if it is to be sent. `found` is what the gateway has for its charge
/// and amount, and `earlier` has the answers to its earlier parts, which are not in the log yet.
///
/// The log may now share a refund out among charges and tenders differently than it did before the
/// loss, so neither charge nor amount identifies it. If any refund of ours is unaccounted for, this
/// one is refused, which leaves it owed until a person has compared the two.
pub async fn answer(
    gateway: &dyn Gateway,
    call: &Call<'_>,
    found: Option<GatewayAnswer>,
    earlier: &[Report],
) -> Result<Option<GatewayAnswer>, Failure> {
    let counted = Counted::read(call, earlier).await?;
    // A person may have settled another refund with the one that was found.
    let is_counted =
        |it: &GatewayAnswer| paid_as(it).is_some_and(|it| counted.references.contains(it));
    if let Some(found) = found.filter(|it| !is_counted(it)) {
        return Ok(Some(found));
    }
    let card = load::<Card>(call.reader, call.order_id).await?;
    let mut listed = Vec::new();
    for charge in charges_taken(&card) {
        listed.extend(gateway.refunds(charge, call.currency).await?);
    }
    // Read again after the lists, so that it has the request for any refund made meanwhile.
    let counted = Counted::read(call, earlier).await?;
    let is_any_unrecorded = listed.iter().any(|refund| {
        let may_pay = refund.answer.as_ref().is_none_or(|it| paid_as(it).is_some());
        may_pay
            && refund.key.as_ref().is_some_and(|key| !counted.keys.contains(key))
            && !counted.references.contains(&refund.reference)
    });
    Ok(is_any_unrecorded.then(|| GatewayAnswer::Refused { detail: "unrecorded_refund".into() }))
}

/// The names under which an order's requests and refunds are accounted for.
struct Counted {
    keys: Vec<String>,
    references: Vec<String>,
}

impl Counted {
    async fn read(call: &Call<'_>, earlier: &[Report]) -> Result<Self, Failure> {
        let (mut keys, mut references) = (Vec::new(), Vec::new());
        let stream = StreamName::new(Payment::CATEGORY, call.order_id);
        for event in &call.reader.read_merged(&[stream]).await? {
            keys.extend(Request::all_of(event)?.iter().map(Request::key));
            if let Some(PaymentEvent::PaymentRefunded(payout)) = event.read::<Payment>()? {
                references.push(payout.reference.clone());
            }
        }
        for report in earlier {
            if let Report::Refund { answer, .. } = report {
                references.extend(paid_as(answer).cloned());
            }
        }
        Ok(Self { keys, references })
    }
}

fn paid_as(answer: &GatewayAnswer) -> Option<&String> {
    let GatewayAnswer::Done { reference } = answer else { return None };
    Some(reference)
}
