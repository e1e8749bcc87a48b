//! The bound on open connections. A client beyond it is accepted all the same, because one that
//! waits in the system's queue is told nothing. Its request is refused, and its connection closed.

use std::sync::Arc;

use actix_web::dev::Extensions;
use actix_web::http::ConnectionType;
use actix_web::{HttpRequest, HttpResponse};
use tokio::sync::Semaphore;

use crate::Problem;

/// How many connections may be open only to be refused. Each closes as soon as it is answered.
const REFUSING_MAX: usize = 256;

#[derive(Clone)]
pub struct ConnectionLimit {
    served_max: usize,
    permits: Arc<Semaphore>,
}

/// Marks a connection that was opened beyond the limit.
struct Excess;

impl ConnectionLimit {
    /// `open_max` counts the connections that are being refused too.
    pub fn new(open_max: usize) -> Self {
        let served_max = open_max - REFUSING_MAX.min(open_max / 8);
        Self { served_max, permits: Arc::new(Semaphore::new(served_max)) }
    }

    pub fn served_max(&self) -> usize {
        self.served_max
    }

    /// Call it for each new connection, with the data that actix drops when that one closes.
    pub fn count(&self, connection: &mut Extensions) {
        match self.permits.clone().try_acquire_owned() {
            Ok(permit) => drop(connection.insert(permit)),
            Err(_) => drop(connection.insert(Excess)),
        }
    }
}

fn is_excess(request: &HttpRequest) -> bool {
    request.conn_data::<Excess>().is_some()
}

pub(crate) fn admit(request: &HttpRequest) -> Result<(), Problem> {
    if is_excess(request) {
        let detail = "this process has all the connections that it can hold; try again shortly";
        return Err(Problem::unavailable("too_many_connections", detail));
    }
    Ok(())
}

/// Closes a connection beyond the limit once this answer has been sent.
pub(crate) fn close_if_excess(request: &HttpRequest, response: &mut HttpResponse) {
    if is_excess(request) {
        response.head_mut().set_connection_type(ConnectionType::Close);
    }
}
