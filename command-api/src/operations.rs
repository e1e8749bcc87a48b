//! An operator's commands: rebuilds, frozen sets and dead letters.

mod bodies;

use ciranda_input::Empty;
use ciranda_kernel::Accepted;
use ciranda_runtime::dead_letter::{self, Action, LETTERS};
use ciranda_runtime::operations::{Answer, Command};
use ciranda_runtime::progress;
use ciranda_runtime::rebuilds::{FROZEN, FROZEN_SETS_MAX, Frozen, Replay};
use ciranda_web::{Parameter, Problem, Reply, Route};
use uuid::Uuid;

use self::bodies::{Discard, Rebuild, RetryAll};
use crate::Api;
use crate::call::{Call, Target, accepted};

/// Several subscribers' worth. The answer says how many were taken.
const RETRIED_AT_ONCE_MAX: usize = 5 * dead_letter::PER_SUBSCRIBER_MAX;

const SET: Parameter = Parameter { name: "name", description: "The frozen set.", example: "2010" };
const LETTER: Parameter = Parameter {
    name: "id",
    description: "The dead letter.",
    example: "webhooks.5d41402abc4b2a76b971",
};

pub fn routes() -> [Route; 5] {
    [
        Route::post("/v1/rebuilds", rebuild)
            .named("startRebuild", "Replay the log into the live views, or into a frozen set"),
        Route::post("/v1/views/{name}/drop", drop_view)
            .about(SET)
            .named("dropFrozenSet", "Remove a frozen set"),
        Route::post("/v1/dead-letters/retry", retry_all)
            .named("retryDeadLetters", "Retry every dead letter, or one service's"),
        Route::post("/v1/dead-letters/{id}/retry", retry)
            .about(LETTER)
            .named("retryDeadLetter", "Retry a dead letter"),
        Route::post("/v1/dead-letters/{id}/discard", discard)
            .about(LETTER)
            .named("discardDeadLetter", "Give up on a mail, a webhook or a foreign record"),
    ]
    .map(Route::answers::<Accepted<Answer>>)
}

async fn rebuild(api: Api, Call { body, mut to }: Call<Rebuild>) -> Reply {
    let (reader, id) = (api.runtime.reader(), api.runtime.world().new_id());
    let (head, now) = (reader.head().await?, api.runtime.world().now());
    let others = reader.records(FROZEN, None, FROZEN_SETS_MAX).await?.len();
    let freeze =
        |position| Command::Freeze { set: Frozen { id, position, as_of: body.as_of }, others };
    let command = match (body.at, body.as_of) {
        (Some(at), _) if at > head => {
            return Err(Problem::invalid_field("at", format!("the log ends at {head}")));
        }
        (Some(at), _) => freeze(reader.commit_end(at).await?),
        (_, Some(time)) if time > now => {
            return Err(Problem::invalid_field("as_of", "has not come yet"));
        }
        (_, Some(time)) => freeze(reader.position_at(time, now).await?),
        (None, None) => Command::Replay { replay: Replay { id, verify: body.verify }, head },
    };
    to.id = body.name.unwrap_or_default();
    send(&api, to, command).await
}

async fn drop_view(api: Api, call: Call<Empty>) -> Reply {
    send(&api, call.to, Command::Drop).await
}

async fn retry(api: Api, call: Call<Empty>) -> Reply {
    about_letter(&api, call.to, Action::Retry, None).await
}

async fn discard(api: Api, call: Call<Discard>) -> Reply {
    about_letter(&api, call.to, Action::Discard, call.body.event_id).await
}

async fn retry_all(api: Api, Call { body, to }: Call<RetryAll>) -> Reply {
    let (reader, service) = (api.runtime.reader(), body.service.as_deref());
    let letters = dead_letter::list(reader, LETTERS, service, None, RETRIED_AT_ONCE_MAX).await?;
    if let Some(service) = service.filter(|_| letters.is_empty())
        && progress::of(reader, service).await?.is_none()
    {
        return Err(Problem::invalid_field("service", "is not a subscriber that `status` lists"));
    }
    send(&api, to, Command::RetryAll(letters)).await
}

async fn about_letter(api: &Api, to: Target, action: Action, event: Option<Uuid>) -> Reply {
    let letter = dead_letter::find(api.runtime.reader(), &to.id).await?;
    send(api, to, Command::DeadLetter { action, letter, event }).await
}

async fn send(api: &Api, to: Target, command: Command) -> Reply {
    to.submit(&api.operations, command, |refusal| refusal.into()).await.map(accepted)
}
