//! Counting stock. Unlike other commands, it reads the SKU's ledger before and after its decision.

use ciranda_domain::services::inventory::{Count, InventoryService};
use ciranda_kernel::{Accepted, Scope};
use ciranda_runtime::{Done, LoadError};
use ciranda_web::{Parameter, Problem, Reply, Route};
use schemars::JsonSchema;
use serde::Serialize;

use crate::Api;
use crate::call::{Call, accepted};
use crate::ledger::{Ledger, Short};

const SKU: Parameter = Parameter { name: "sku", description: "The SKU.", example: "85123A" };

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "CountAnswer")]
struct Answer {
    /// Present if the count found less than is reserved at the location.
    #[serde(flatten)]
    short: Option<Short>,
}

pub fn route() -> Route {
    Route::post("/v1/stock/{sku}/count", count)
        .about(SKU)
        .allow(&[Scope::Warehouse])
        .named("countStock", "Record what is on the shelf")
        .answers::<Accepted<Answer>>()
}

async fn count(api: Api, Call { body, to }: Call<Count>) -> Reply {
    let to = to.about_label(SKU.name)?;
    let ledger = Ledger::new(api.runtime.reader(), &to.id);
    let command = ledger.command(body, &api.rules.locations).await.map_err(problem_of)?;
    let inventory = api.handlers.of::<InventoryService>();
    let Done { answer, position, repeat } =
        to.submit(inventory, command, |refusal| refusal.into()).await?;
    let short = match answer.short_in {
        Some(version) => Some(ledger.short(version).await.map_err(problem_of)?),
        None => None,
    };
    Ok(accepted(Done { answer: Answer { short }, position, repeat }))
}

fn problem_of(error: LoadError) -> Problem {
    match error {
        LoadError::Store(error) => error.into(),
        LoadError::Unreadable(error) => Problem::broken("internal", error),
    }
}
