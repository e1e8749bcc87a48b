//! Answers every `GET /v1/orders/{id}` with the JSON given as its argument: the ceiling for reads.

use std::{env, io};

use actix_web::{App, HttpResponse, HttpServer, http::header::ContentType, web};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> io::Result<()> {
    let usage = || io::Error::other("usage: bare-handler JSON WORKERS");
    let body = env::args().nth(1).ok_or_else(usage)?;
    let workers = env::args().nth(2).and_then(|count| count.parse().ok()).ok_or_else(usage)?;
    let body: &'static str = body.leak();
    let answer =
        move || async move { HttpResponse::Ok().insert_header(ContentType::json()).body(body) };
    actix_web::rt::System::new().block_on(async {
        let app = move || App::new().route("/v1/orders/{id}", web::get().to(answer));
        let server = HttpServer::new(app).workers(workers).tcp_nodelay(true).bind("127.0.0.1:0")?;
        for address in server.addrs() {
            println!("listening on http://{address}");
        }
        server.run().await
    })
}
