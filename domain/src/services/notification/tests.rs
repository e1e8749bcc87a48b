use super::*;
use crate::tests::events::*;

fn sent(occasion: Occasion) -> TestEvent {
    event::<Notification>(ID, NotificationEvent::NotificationSent(occasion))
}

#[test]
fn a_mail_is_recorded_once() {
    let paid = || Command::MarkSent(Occasion::Paid);
    given(NotificationService, []).when(ID, paid()).then([sent(Occasion::Paid)]);
    given(NotificationService, [sent(Occasion::Paid)]).when(ID, paid()).then([]);
}

#[test]
fn each_parcel_has_a_mail_of_its_own() {
    let [first, second] = [1, 2].map(|parcel| Occasion::Dispatched { parcel });
    given(NotificationService, [sent(first)])
        .when(ID, Command::MarkSent(second))
        .then([sent(second)]);
}
