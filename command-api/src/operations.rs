//! An operator's commands: rebuilds, frozen sets and dead letters.

use actix_web::web::Data;
use ciranda_runtime::dead_letter::{self, Action, LETTERS};
use ciranda_runtime::operations::{Command, FROZEN, FROZEN_SETS_MAX, Frozen, Replay};
use ciranda_runtime::progress;
use ciranda_web::{Problem, Reply};
use uuid::Uuid;

use crate::CommandApi;
use crate::bodies::{Discard, Empty, Rebuild, RetryAll};
use crate::call::{Call, Target, accepted};

/// Several subscribers' worth. The answer says how many were taken.
const RETRIED_AT_ONCE_MAX: usize = 5 * dead_letter::PER_SUBSCRIBER_MAX;

type Api = Data<CommandApi>;

pub async fn rebuild(api: Api, Call { body, mut to }: Call<Rebuild>) -> Reply {
    let (reader, id) = (api.runtime.reader(), api.runtime.world().new_id());
    let (head, now) = (reader.head().await?, api.runtime.world().now());
    let others = reader.records(FROZEN, None, FROZEN_SETS_MAX).await?.len();
    let freeze = |position| Command::Freeze { set: Frozen { id, position }, others };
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

pub async fn drop_view(api: Api, call: Call<Empty>) -> Reply {
    send(&api, call.to, Command::Drop).await
}

pub async fn retry(api: Api, call: Call<Empty>) -> Reply {
    about_letter(&api, call.to, Action::Retry, None).await
}

pub async fn discard(api: Api, call: Call<Discard>) -> Reply {
    about_letter(&api, call.to, Action::Discard, call.body.event_id).await
}

pub async fn retry_all(api: Api, Call { body, to }: Call<RetryAll>) -> Reply {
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
    to.submit(&api.operations, command).await.map(accepted)
}
