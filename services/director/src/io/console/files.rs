//! Serves the files of the console, the playground and the JavaScript SDK, which are embedded.

use axum::Router;
use axum::extract::Path;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use flate2::Compression;
use flate2::read::GzEncoder;
use include_dir::{Dir, include_dir};
use std::io::Read;
use std::sync::LazyLock;

static CONSOLE: Dir = include_dir!("$CARGO_MANIFEST_DIR/console");
static PLAY: Dir = include_dir!("$CARGO_MANIFEST_DIR/play");
static SDK: Dir = include_dir!("$CARGO_MANIFEST_DIR/../../sdk/js/src");

const MODULE: &str = "throng.wasm";
/// The one file that is large enough to be worth compressing.
static GZIPPED_MODULE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let module = SDK.get_file(MODULE).expect("it is committed");
    let mut gzipped = Vec::new();
    GzEncoder::new(module.contents(), Compression::default())
        .read_to_end(&mut gzipped)
        .expect("memory can be read");
    gzipped
});

const OWN_ORIGIN_ONLY: &str = "default-src 'self'; frame-ancestors 'none'";
/// The playground also connects to whichever gateways its ticket lists.
const WITH_GATEWAYS: &str = "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; \
    connect-src 'self' https: wss: ws:; frame-ancestors 'none'";

pub(super) fn routes() -> Router {
    let folder = |folder: &'static Dir, policy| {
        get(move |Path(name): Path<String>| async move { file(folder, &name, policy) })
    };
    Router::new()
        .route(
            "/",
            get(async || file(&CONSOLE, "index.html", OWN_ORIGIN_ONLY)),
        )
        .route("/console/{name}", folder(&CONSOLE, OWN_ORIGIN_ONLY))
        .route(
            "/play",
            get(async || file(&PLAY, "index.html", WITH_GATEWAYS)),
        )
        .route("/play/", get(async || Redirect::to("/play")))
        .route("/play/{name}", folder(&PLAY, WITH_GATEWAYS))
        .route("/sdk/{name}", folder(&SDK, OWN_ORIGIN_ONLY))
        .route(&format!("/sdk/{MODULE}"), get(module))
}

fn file(folder: &'static Dir, name: &str, policy: &'static str) -> Response {
    match folder.get_file(name) {
        Some(file) => (headers(name, policy), file.contents()).into_response(),
        None => StatusCode::NOT_FOUND.into_response(),
    }
}

async fn module(request: HeaderMap) -> Response {
    let accepted = request.get(header::ACCEPT_ENCODING);
    let accepted = accepted.and_then(|value| value.to_str().ok());
    let varies = [(header::VARY, "accept-encoding")];
    if !accepted.is_some_and(|encodings| encodings.contains("gzip")) {
        return (varies, file(&SDK, MODULE, OWN_ORIGIN_ONLY)).into_response();
    }
    let encoding = [(header::CONTENT_ENCODING, "gzip")];
    let headers = headers(MODULE, OWN_ORIGIN_ONLY);
    (headers, varies, encoding, GZIPPED_MODULE.as_slice()).into_response()
}

fn headers(name: &str, policy: &'static str) -> [(header::HeaderName, &'static str); 4] {
    let kind = match name.rsplit('.').next() {
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        Some("wasm") => "application/wasm",
        _ => "text/html; charset=utf-8",
    };
    [
        (header::CONTENT_TYPE, kind),
        (header::CONTENT_SECURITY_POLICY, policy),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-cache"),
    ]
}
