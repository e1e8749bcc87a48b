//! Money that has gone back at the gateway, whether or not the shop asked for it.

use ciranda_domain::events::order::Order;
use ciranda_domain::events::payment::Payment;
use ciranda_domain::money::Amount;
use ciranda_domain::services::payment::{Card, Report};
use ciranda_kernel::{Aggregate, Recorded, StreamName};
use ciranda_log::Reader;
use ciranda_runtime::{Failure, load};

use super::request::{Request, charges_taken};
use super::{Gateway, GatewayAnswer};

pub struct Refund {
    pub reference: String,
    /// Of the call that made it, if a shop like this one did.
    pub key: Option<String>,
    pub amount: Amount,
    /// `None` while it is pending.
    pub answer: Option<GatewayAnswer>,
}

pub struct Dispute {
    pub reference: String,
    pub amount: Amount,
    pub is_won: bool,
}

/// `events` is the order's payment stream.
pub fn refunds(
    listed: Vec<Refund>,
    charge: &str,
    events: &[Recorded],
) -> Result<Vec<Report>, Failure> {
    let mut asked = Vec::new();
    for event in events {
        asked.extend(Request::all_of(event)?.into_iter().map(|request| (request.key(), request)));
    }
    let references = Vec::from_iter(listed.iter().map(|refund| refund.reference.clone()));
    let mut reports = Vec::from_iter((!listed.is_empty()).then_some(Report::Refunds(references)));
    for Refund { reference, key, amount, answer } in listed {
        let Some(answer) = answer else { continue };
        let own = asked.iter().find(|(asked, _)| Some(asked) == key.as_ref());
        reports.extend(own.map(|(_, request)| request.report(answer.clone())));
        match answer {
            GatewayAnswer::Refused { detail } | GatewayAnswer::AlreadyReturned { detail } => {
                reports.push(Report::FailedRefund { reference, detail, was_unasked: key.is_none() })
            }
            _ if key.is_none() => {
                reports.push(Report::UnaskedRefund { charge: charge.into(), reference, amount })
            }
            _ => {}
        }
    }
    Ok(reports)
}

pub async fn disputes(
    gateway: &dyn Gateway,
    charge: &str,
    currency: &str,
) -> Result<Vec<Report>, Failure> {
    let report = |Dispute { reference, amount, is_won }| Report::Dispute {
        charge: charge.into(),
        reference,
        amount,
        is_won,
    };
    Ok(gateway.disputes(charge, currency).await?.into_iter().map(report).collect())
}

/// For when no webhook can be counted on to tell. A refund is often refused because the buyer has
/// the money already.
///
/// It waits for a refund that someone else has begun, since only its outcome says what is owed.
pub async fn all(
    gateway: &dyn Gateway,
    reader: &Reader,
    order_id: &str,
) -> Result<Vec<Report>, Failure> {
    let events = reader.read_merged(&[StreamName::new(Payment::CATEGORY, order_id)]).await?;
    let mut reports = Vec::new();
    for (charge, currency) in &charges(reader, order_id).await? {
        let listed = gateway.refunds(charge, currency).await?;
        if let Some(open) = listed.iter().find(|it| it.key.is_none() && it.answer.is_none()) {
            return Err(Failure::Pending(format!(
                "the gateway shows {} as pending",
                open.reference
            )));
        }
        reports.extend(refunds(listed, charge, &events)?);
        match disputes(gateway, charge, currency).await {
            // A restricted key may not read disputes, and must still get its refunds answered.
            Err(Failure::Permanent(_)) => {}
            disputes => reports.extend(disputes?),
        }
    }
    Ok(reports)
}

/// The failure of the refund with this reference, if there is one. Nothing else is reported, since staff
/// may be part of the way through settling another by hand, and that would then be counted twice.
pub async fn failure(
    gateway: &dyn Gateway,
    reader: &Reader,
    order_id: &str,
    reference: &str,
) -> Result<Option<Report>, Failure> {
    let mut reports = Vec::new();
    for (charge, currency) in &charges(reader, order_id).await? {
        let mut listed = gateway.refunds(charge, currency).await?;
        listed.retain(|refund| refund.reference == reference);
        reports.extend(refunds(listed, charge, &[])?);
    }
    Ok(reports.into_iter().find(|report| matches!(report, Report::FailedRefund { .. })))
}

/// The reference and the currency of each of the order's charges that took money.
async fn charges(reader: &Reader, order_id: &str) -> Result<Vec<(String, String)>, Failure> {
    let (card, order) =
        (load::<Card>(reader, order_id).await?, load::<Order>(reader, order_id).await?);
    let Some(terms) = &order.terms else { return Ok(Vec::new()) };
    Ok(charges_taken(&card).map(|charge| (charge.into(), terms.currency.clone())).collect())
}
