//! Receiving a request's body, within bounds on its size, its time and the process's memory.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use actix_web::body::{BodySize, BoxBody, MessageBody};
use actix_web::http::{StatusCode, header};
use actix_web::web::Bytes;
use actix_web::{HttpMessage, HttpRequest, HttpResponse, dev};
use futures_util::StreamExt;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::Problem;

const BODY_BYTES_MAX: usize = 1 << 20;
const BODY_TIME_MAX: Duration = Duration::from_secs(10);
/// The total for the bodies of all requests that are being received or carried out.
const ALL_BODIES_BYTES_MAX: usize = 32 << 20;

static MEMORY: Semaphore = Semaphore::const_new(ALL_BODIES_BYTES_MAX);

/// A body's share of memory. Keep it for as long as whatever was made from the body.
pub struct MemoryPermit(SemaphorePermit<'static>);

/// A command's body, which the router has received.
pub fn take_body(request: &HttpRequest) -> Result<(Vec<u8>, MemoryPermit), Problem> {
    let body = request.extensions_mut().remove();
    body.ok_or_else(|| Problem::broken("internal", "the request has no body"))
}

/// Keeps an unread body alive until the answer is sent, which makes actix close the connection. If
/// a chunked body were dropped instead, actix would wait for ever for the rest of it.
pub(crate) fn abandon(payload: dev::Payload, response: HttpResponse) -> HttpResponse {
    if matches!(payload, dev::Payload::None) || response.status() == StatusCode::ACCEPTED {
        return response;
    }
    response.map_body(|_, body| Holding { body, _payload: payload }).map_into_boxed_body()
}

struct Holding {
    body: BoxBody,
    _payload: dev::Payload,
}

impl MessageBody for Holding {
    type Error = <BoxBody as MessageBody>::Error;

    fn size(&self) -> BodySize {
        self.body.size()
    }

    fn poll_next(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Bytes, Self::Error>>> {
        Pin::new(&mut self.body).poll_next(cx)
    }
}

pub(crate) async fn receive(
    request: &HttpRequest,
    payload: &mut dev::Payload,
) -> Result<(), Problem> {
    let too_large = || Problem::too_large(format!("a body may be at most {BODY_BYTES_MAX} bytes"));
    let declared = (request.headers().get(header::CONTENT_LENGTH))
        .and_then(|length| length.to_str().ok()?.parse::<usize>().ok());
    if declared.is_some_and(|length| length > BODY_BYTES_MAX) {
        return Err(too_large());
    }
    // Memory is reserved as bytes arrive, so that a false `Content-Length` cannot use it up.
    let take =
        |bytes: usize| MEMORY.try_acquire_many(bytes as u32).map_err(|_| Problem::overloaded());
    let receive = async {
        let (mut body, mut permit) = (Vec::new(), MemoryPermit(take(0)?));
        while let Some(chunk) = payload.next().await {
            let chunk = chunk.map_err(Problem::unreadable)?;
            if body.len() + chunk.len() > BODY_BYTES_MAX {
                return Err(too_large());
            }
            permit.0.merge(take(chunk.len())?);
            body.extend_from_slice(&chunk);
        }
        request.extensions_mut().insert((body, permit));
        Ok(())
    };
    tokio::time::timeout(BODY_TIME_MAX, receive).await.unwrap_or_else(|_| {
        let detail = format!("a body must arrive within {} seconds", BODY_TIME_MAX.as_secs());
        Err(Problem::new(StatusCode::REQUEST_TIMEOUT, "too_slow", detail))
    })
}
