//! The outside world, on loopback: a payment gateway, a mail server and a webhook receiver.
//! Each keeps count of what reached it, and misbehaves when told to.

mod gateway;
mod listener;
mod mailbox;
mod receiver;
mod relay;

pub use self::gateway::{Fault, Gateway};
pub use self::listener::{Listener, Response};
pub use self::mailbox::Mailbox;
pub use self::receiver::Receiver;
pub use self::relay::Relay;

pub const MAIL_FROM: &str = "The Shop <orders@shop.example>";
pub const WEBHOOK_SECRET: &str = "whsec_b25seSB0aGVzZSB0ZXN0cyBzaWduIHdpdGggaXQ=";

pub struct Outside {
    pub gateway: Gateway,
    pub mailbox: Mailbox,
    pub receiver: Receiver,
}

impl Outside {
    pub fn start() -> Self {
        Self { gateway: Gateway::start(), mailbox: Mailbox::start(), receiver: Receiver::start() }
    }

    pub fn set_up(&self, is_up: bool) {
        self.gateway.listener.set_up(is_up);
        self.mailbox.listener.set_up(is_up);
        self.receiver.listener.set_up(is_up);
    }

    /// How many calls that move money, mails and webhooks have arrived, repeats included.
    pub fn counts(&self) -> [usize; 3] {
        [self.gateway.books().calls, self.mailbox.mails().len(), self.receiver.hooks().len()]
    }
}
