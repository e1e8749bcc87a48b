use ciranda_log::Put;

use super::*;
use crate::progress::{self, Progress};
use crate::{CommandError, loss};

async fn change(runtime: &Runtime, tank: &str) -> Result<(), CommandError<Dry>> {
    runtime.command_handler(Tanks).submit(tank, 1, about(tank)).await.map(drop)
}

#[tokio::test(start_paused = true)]
async fn a_loss_is_noticed_though_others_have_filled_its_positions_and_stops_every_process() {
    let log = new_log();
    let (replica, (aware, _)) = (log.copy(), process(&log).await);
    change(&aware, "lost").await.unwrap();
    let (unaware, _) = process(&replica).await;
    for tank in ["a", "b"] {
        change(&unaware, tank).await.unwrap();
    }
    log.replace_with(&replica);

    assert!(matches!(aware.reader().read_after(Position(1), 9).await, Err(StoreError::Lost(_))));
    assert!(aware.put(vec![Put::json("checkpoint", &9)], None).await.is_err());
    assert!(matches!(change(&aware, "c").await, Err(CommandError::Unavailable(_))));
    let (later, _) = process(&log).await;
    assert!(matches!(later.reader().check().await, Err(StoreError::Lost(_))));
    assert_eq!(log.head().await, Ok(Position(2)));
}

#[tokio::test(start_paused = true)]
async fn a_checkpoint_past_the_head_shows_a_loss_and_goes_back_when_that_is_accepted() {
    let (runtime, _) = process(&new_log()).await;
    change(&runtime, "a").await.unwrap();
    let at = |position| Progress { position: Position(position), ..Progress::default() };
    let saved = vec![at(9).put("saga"), at(9).put("mail"), at(1).put("sound")];
    runtime.put(saved, None).await.unwrap();
    let losses = loss::find(runtime.reader()).await.unwrap();
    assert_eq!((losses[0].reached, losses[0].ends_at), (Position(9), Position(1)));

    runtime.accept_loss(losses.clone(), &["mail"]).await.unwrap();
    assert_eq!(loss::find(runtime.reader()).await.unwrap(), []);
    assert_eq!(loss::accepted(runtime.reader()).await.unwrap()[0].losses, losses);
    let all = progress::all(runtime.reader()).await.unwrap();
    assert_eq!(["saga", "mail", "sound"].map(|name| all[name].position.0), [0, 1, 1]);
}
