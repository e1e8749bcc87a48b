//! The commands of the saga.

use actix_web::http::header::{HeaderValue, LOCATION};
use actix_web::web::Data;
use ciranda_domain::check::{LABEL_CHARS_MAX, is_label};
use ciranda_domain::order::{self, Contact, Placement};
use ciranda_domain::payment::{self, Refundable};
use ciranda_domain::{fraud, inventory, shipping};
use ciranda_web::{Problem, Reply};

use crate::CommandApi;
use crate::bodies::{
    Cancel, Count, Decision, Deliver, Dispatch, Empty, Fail, Receive, Refund, Return, Review,
    Transfer,
};
use crate::call::{Call, Target, accepted};

type Api = Data<CommandApi>;

pub async fn place(api: Api, Call { body, mut to }: Call<Placement>) -> Reply {
    if body.needs_gateway() && !api.takes_cards {
        let message = "this shop has no --gateway, so it takes only external payments";
        return Err(Problem::invalid_field("payment.method", message));
    }
    if !api.intake.admit().await {
        return Err(Problem::overloaded());
    }
    to.id = body.id.clone().unwrap_or_else(|| api.runtime.world().new_id().to_string());
    let done =
        to.about_order().submit(&api.desks.order, order::Command::Place(Box::new(body))).await?;
    let location = done
        .answer
        .id
        .as_ref()
        .and_then(|id| HeaderValue::try_from(format!("/v1/orders/{id}")).ok());
    let mut response = accepted(done);
    if let Some(location) = location {
        response.headers_mut().insert(LOCATION, location);
    }
    Ok(response)
}

pub async fn cancel(api: Api, Call { body, to }: Call<Cancel>) -> Reply {
    to.order(&api.desks.order, order::Command::Cancel { reason: body.reason }).await
}

pub async fn change_contact(api: Api, Call { body, to }: Call<Contact>) -> Reply {
    to.order(&api.desks.order, order::Command::ChangeContact(Box::new(body))).await
}

pub async fn erase_contact(api: Api, call: Call<Empty>) -> Reply {
    call.to.order(&api.desks.order, order::Command::EraseContact).await
}

pub async fn receive(api: Api, Call { body, to }: Call<Receive>) -> Reply {
    about_sku(&api, to, inventory::Command::Receive { quantity: body.quantity }).await
}

pub async fn count(api: Api, Call { body: Count { on_hand, reason }, to }: Call<Count>) -> Reply {
    about_sku(&api, to, inventory::Command::Count { on_hand, reason }).await
}

async fn about_sku(api: &Api, to: Target, command: inventory::Command) -> Reply {
    if !is_label(&to.id) {
        return Err(Problem::invalid_field(
            "sku",
            format!("must be 1 to {LABEL_CHARS_MAX} printable characters"),
        ));
    }
    to.submit(&api.desks.inventory, command).await.map(accepted)
}

pub async fn review(api: Api, Call { body: Review { decision, note }, to }: Call<Review>) -> Reply {
    to.order(
        &api.desks.fraud,
        fraud::Command::Review { approve: decision == Decision::Approve, note },
    )
    .await
}

pub async fn confirm(
    api: Api,
    Call { body: Transfer { amount, reference }, to }: Call<Transfer>,
) -> Reply {
    to.order(&api.desks.payment, payment::Command::Confirm { amount, reference }).await
}

pub async fn refund(
    api: Api,
    Call { body: Refund { amount, lines, reason }, to }: Call<Refund>,
) -> Reply {
    let what =
        amount.map_or_else(|| Refundable::Lines(lines.unwrap_or_default()), Refundable::Amount);
    to.order(&api.desks.payment, payment::Command::Refund { what, reason }).await
}

pub async fn settle(
    api: Api,
    Call { body: Transfer { amount, reference }, to }: Call<Transfer>,
) -> Reply {
    to.order(&api.desks.payment, payment::Command::Settle { amount, reference }).await
}

pub async fn dispatch(api: Api, Call { body, to }: Call<Dispatch>) -> Reply {
    let Dispatch { carrier, tracking, lines } = body;
    to.order(&api.desks.shipping, shipping::Command::Dispatch { carrier, tracking, lines }).await
}

pub async fn deliver(api: Api, Call { body, to }: Call<Deliver>) -> Reply {
    to.order(&api.desks.shipping, shipping::Command::Deliver { parcel: body.parcel }).await
}

pub async fn fail(api: Api, Call { body, to }: Call<Fail>) -> Reply {
    to.order(&api.desks.shipping, shipping::Command::Fail { reason: body.reason }).await
}

pub async fn take_back(api: Api, Call { body, to }: Call<Return>) -> Reply {
    to.order(&api.desks.shipping, shipping::Command::Return { lines: body.lines }).await
}
