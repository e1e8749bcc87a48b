//! Money that has gone back at the gateway, whether or not the shop asked for it.

use ciranda_domain::money::Amount;
use ciranda_domain::services::payment::{Card, Report};
use ciranda_kernel::Recorded;
use ciranda_log::Reader;
use ciranda_runtime::{Failure, load};

use super::intent::{Intent, Subject};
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
pub async fn refunds(
    gateway: &dyn Gateway,
    charge: &str,
    currency: &str,
    events: &[Recorded],
) -> Result<Vec<Report>, Failure> {
    let mut asked = Vec::new();
    for event in events {
        asked.extend(Intent::all_of(event)?.into_iter().map(|intent| (intent.key(), intent)));
    }
    let mut reports = Vec::new();
    for Refund { reference, key, amount, answer } in gateway.refunds(charge, currency).await? {
        let Some(answer) = answer else { continue };
        let own = asked.iter().find(|(asked, _)| Some(asked) == key.as_ref());
        reports.extend(own.map(|(_, intent)| intent.report(answer.clone())));
        match answer {
            GatewayAnswer::Refused { detail } | GatewayAnswer::AlreadyReturned { detail } => {
                reports.push(Report::FailedRefund { reference, detail })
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

/// A refund is often refused because the buyer has the money already. That is recorded with the
/// refusal, so that the money is never shown as owed, even to a shop that takes no webhooks.
pub async fn behind_refusal(
    gateway: &dyn Gateway,
    reader: &Reader,
    refused: &Intent<'_>,
) -> Result<Vec<Report>, Failure> {
    let Subject::Refund { charge, .. } = &refused.subject else { return Ok(Vec::new()) };
    let card = load::<Card>(reader, refused.event.key()).await?;
    let Some(charge) = charge.as_deref().or(card.first_charge()) else { return Ok(Vec::new()) };
    let events = reader.read_merged(std::slice::from_ref(&refused.event.stream)).await?;
    let mut reports = refunds(gateway, charge, refused.currency, &events).await?;
    // A restricted key may not read disputes. The refusal's own code then says that there is one.
    reports.extend(disputes(gateway, charge, refused.currency).await.unwrap_or_default());
    Ok(reports)
}
