//! Requests that arrive while the store is busy share its next transaction or round trip.

use tokio::sync::{mpsc, oneshot};

/// Requests that may wait; a further one waits for room.
const QUEUE_MAX: usize = 1_024;
const BATCH_MAX: usize = 256;

pub struct Batcher<R, A>(mpsc::Sender<(R, oneshot::Sender<A>)>);

impl<R, A> Clone for Batcher<R, A> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<R: Send + 'static, A: Send + 'static> Batcher<R, A> {
    /// `answer` gives one answer for each request, in order. Its task ends with the last handle.
    pub fn start<F>(mut answer: impl FnMut(Vec<R>) -> F + Send + 'static) -> Self
    where
        F: Future<Output = Vec<A>> + Send,
    {
        let (queue, mut waiting) = mpsc::channel::<(R, oneshot::Sender<A>)>(QUEUE_MAX);
        tokio::spawn(async move {
            let mut batch = Vec::new();
            while waiting.recv_many(&mut batch, BATCH_MAX).await > 0 {
                // Tasks that are ready to run go first, so that their requests join this batch.
                tokio::task::yield_now().await;
                while batch.len() < BATCH_MAX
                    && let Ok(request) = waiting.try_recv()
                {
                    batch.push(request);
                }
                let (requests, replies): (Vec<_>, Vec<_>) = batch.drain(..).unzip();
                for (answer, reply) in answer(requests).await.into_iter().zip(replies) {
                    // If the caller has stopped waiting, its request was carried out all the same.
                    let _ = reply.send(answer);
                }
            }
        });
        Self(queue)
    }

    /// `None` if the task has stopped, whether before or after it carried out the request.
    pub async fn ask(&self, request: R) -> Option<A> {
        let (reply, answer) = oneshot::channel();
        self.0.send((request, reply)).await.ok()?;
        answer.await.ok()
    }
}
