//! Runs a mock OTLP collector that keeps what it is sent, by gRPC and by HTTP on one port.

use crate::certificates::Certificates;
use crate::process::ANY_PORT;
use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode, header::CONTENT_TYPE};
use axum::routing::post;
use opentelemetry_proto::tonic::collector::metrics::v1::metrics_service_server::{
    MetricsService, MetricsServiceServer,
};
use opentelemetry_proto::tonic::collector::metrics::v1::{
    ExportMetricsPartialSuccess, ExportMetricsServiceRequest, ExportMetricsServiceResponse,
};
use opentelemetry_proto::tonic::collector::trace::v1::trace_service_server::{
    TraceService, TraceServiceServer,
};
use opentelemetry_proto::tonic::collector::trace::v1::{
    ExportTracePartialSuccess, ExportTraceServiceRequest, ExportTraceServiceResponse,
};
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::resource::v1::Resource;
use opentelemetry_proto::tonic::trace::v1::Span;
use prost::Message;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig, ServerConnection, StreamOwned};
use serde::de::DeserializeOwned;
use serde_json::json;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;
use tonic::service::Routes;
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;
use tonic::{Request, Response, Status};

pub(crate) const PROTOCOLS: [&str; 3] = ["grpc", "http/protobuf", "http/json"];
/// A credential that the mock quotes in its refusals, as careless collectors do.
pub(crate) const TOKEN: &str = "hunter2";

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Answer {
    #[default]
    Success,
    Unauthorized,
    /// The collector rejects one span or data point of each request.
    PartialSuccess,
}

#[derive(Clone, Default)]
pub(crate) struct Received {
    /// Each span with the name of its service.
    pub(crate) spans: Arc<Mutex<Vec<(String, Span)>>>,
    pub(crate) metrics: Arc<Mutex<BTreeSet<String>>>,
    /// Each attribute as `signal key=value`.
    pub(crate) resource_attributes: Arc<Mutex<BTreeSet<String>>>,
    answer: Answer,
}

fn complaint() -> String {
    format!("over the quota of {TOKEN}")
}

fn is_json(headers: &HeaderMap) -> bool {
    headers[CONTENT_TYPE] == "application/json"
}

fn decode<T: Message + Default + DeserializeOwned>(headers: &HeaderMap, body: Bytes) -> T {
    if is_json(headers) {
        serde_json::from_slice(&body).unwrap()
    } else {
        T::decode(body).unwrap()
    }
}

impl Received {
    /// Stores the resource's attributes, and returns the service's name.
    fn take_resource(&self, signal: &str, resource: Option<Resource>) -> String {
        let mut attributes = BTreeMap::new();
        for pair in resource.unwrap().attributes {
            let Some(Value::StringValue(value)) = pair.value.unwrap().value else {
                panic!()
            };
            self.resource_attributes
                .lock()
                .unwrap()
                .insert(format!("{signal} {}={value}", pair.key));
            attributes.insert(pair.key, value);
        }
        attributes["service.name"].clone()
    }

    fn take_spans(&self, request: ExportTraceServiceRequest) -> ExportTraceServiceResponse {
        for batch in request.resource_spans {
            let service = self.take_resource("traces", batch.resource);
            let spans = batch.scope_spans.into_iter().flat_map(|scope| scope.spans);
            self.spans
                .lock()
                .unwrap()
                .extend(spans.map(|span| (service.clone(), span)));
        }
        let partial = ExportTracePartialSuccess {
            rejected_spans: 1,
            error_message: complaint(),
        };
        ExportTraceServiceResponse {
            partial_success: (self.answer == Answer::PartialSuccess).then_some(partial),
        }
    }

    fn take_metrics(&self, request: ExportMetricsServiceRequest) -> ExportMetricsServiceResponse {
        for batch in request.resource_metrics {
            self.take_resource("metrics", batch.resource);
            let metrics = batch
                .scope_metrics
                .into_iter()
                .flat_map(|scope| scope.metrics);
            self.metrics
                .lock()
                .unwrap()
                .extend(metrics.map(|metric| metric.name));
        }
        let partial = ExportMetricsPartialSuccess {
            rejected_data_points: 1,
            error_message: complaint(),
        };
        ExportMetricsServiceResponse {
            partial_success: (self.answer == Answer::PartialSuccess).then_some(partial),
        }
    }

    fn answer_grpc<T>(&self, response: T) -> Result<Response<T>, Status> {
        match self.answer {
            Answer::Unauthorized => Err(Status::unauthenticated(complaint())),
            _ => Ok(Response::new(response)),
        }
    }

    /// JSON is written out here, since OTLP has a 64-bit count as a string and the library's types
    /// do not.
    fn answer_http(
        &self,
        headers: &HeaderMap,
        response: impl Message,
        count_key: &str,
    ) -> (StatusCode, Vec<u8>) {
        match self.answer {
            Answer::Unauthorized => (StatusCode::UNAUTHORIZED, complaint().into()),
            _ if !is_json(headers) => (StatusCode::OK, response.encode_to_vec()),
            Answer::Success => (StatusCode::OK, "{}".into()),
            Answer::PartialSuccess => {
                let body = json!({"partialSuccess": {count_key: "1", "errorMessage": complaint()}});
                (StatusCode::OK, body.to_string().into())
            }
        }
    }

    /// For each trace whose root has this name, its spans as `service name`. Asserts that every
    /// trace has exactly one root.
    pub(crate) fn trees(&self, root: &str) -> Vec<BTreeSet<String>> {
        let spans = self.spans.lock().unwrap();
        let mut traces = BTreeMap::<_, Vec<_>>::new();
        for entry in spans.iter() {
            traces.entry(&entry.1.trace_id).or_default().push(entry);
        }
        for all in traces.values() {
            let has_parent = |span: &Span| {
                all.iter()
                    .any(|(_, other)| other.span_id == span.parent_span_id)
            };
            assert_eq!(
                all.iter().filter(|(_, span)| !has_parent(span)).count(),
                1,
                "{all:?}"
            );
        }
        traces.retain(|_, all| {
            all.iter()
                .any(|(_, span)| span.name == root && span.parent_span_id.is_empty())
        });
        traces
            .values()
            .map(|all| {
                all.iter()
                    .map(|(service, span)| format!("{service} {}", span.name))
                    .collect()
            })
            .collect()
    }
}

#[tonic::async_trait]
impl TraceService for Received {
    async fn export(
        &self,
        request: Request<ExportTraceServiceRequest>,
    ) -> Result<Response<ExportTraceServiceResponse>, Status> {
        self.answer_grpc(self.take_spans(request.into_inner()))
    }
}

#[tonic::async_trait]
impl MetricsService for Received {
    async fn export(
        &self,
        request: Request<ExportMetricsServiceRequest>,
    ) -> Result<Response<ExportMetricsServiceResponse>, Status> {
        self.answer_grpc(self.take_metrics(request.into_inner()))
    }
}

pub(crate) struct Collector {
    pub(crate) address: SocketAddr,
    pub(crate) received: Received,
    pub(crate) runtime: tokio::runtime::Runtime,
}

impl Collector {
    pub(crate) fn start() -> Self {
        Self::answering(Answer::Success)
    }

    pub(crate) fn answering(answer: Answer) -> Self {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let received = Received {
            answer,
            ..Received::default()
        };
        let incoming =
            runtime.block_on(async { TcpIncoming::bind(([127, 0, 0, 1], 0).into()).unwrap() });
        let address = incoming.local_addr().unwrap();
        let for_spans = received.clone();
        let for_metrics = received.clone();
        let grpc = Routes::new(TraceServiceServer::new(received.clone()))
            .add_service(MetricsServiceServer::new(received.clone()));
        let traces = async move |headers: HeaderMap, body: Bytes| {
            for_spans.answer_http(
                &headers,
                for_spans.take_spans(decode(&headers, body)),
                "rejectedSpans",
            )
        };
        let metrics = async move |headers: HeaderMap, body: Bytes| {
            for_metrics.answer_http(
                &headers,
                for_metrics.take_metrics(decode(&headers, body)),
                "rejectedDataPoints",
            )
        };
        let routes = grpc
            .into_axum_router()
            .route("/v1/traces", post(traces))
            .route("/v1/metrics", post(metrics));
        runtime.spawn(
            Server::builder()
                .accept_http1(true)
                .add_routes(routes.into())
                .serve_with_incoming(incoming),
        );
        Self {
            address,
            received,
            runtime,
        }
    }

    /// Listens on a second address, for clients with a certificate from the authority of `client`.
    /// A relay serves it, since tonic's TLS lacks HTTP/1.
    #[expect(
        deprecated,
        reason = "its successor needs a second cryptography library beside ring"
    )]
    pub(crate) fn listen_with_mutual_tls(
        &self,
        own: &Certificates,
        client: &Certificates,
    ) -> SocketAddr {
        let mut roots = RootCertStore::empty();
        roots
            .add(CertificateDer::from_pem_file(&client.ca).unwrap())
            .unwrap();
        let verifier = WebPkiClientVerifier::builder(roots.into()).build().unwrap();
        let chain = vec![CertificateDer::from_pem_file(&own.cert).unwrap()];
        let key = PrivateKeyDer::from_pem_file(&own.key).unwrap();
        let config = ServerConfig::builder()
            .with_client_cert_verifier(verifier)
            .with_single_cert(chain, key);
        let mut config = config.unwrap();
        config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        let config = Arc::new(config);

        let listener = TcpListener::bind(ANY_PORT).unwrap();
        let address = listener.local_addr().unwrap();
        let plain_address = self.address;
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let connection = ServerConnection::new(config.clone()).unwrap();
                thread::spawn(move || relay(StreamOwned::new(connection, stream), plain_address));
            }
        });
        address
    }
}

/// Copies both ways in turn, until either side ends.
fn relay(
    mut outer: StreamOwned<ServerConnection, TcpStream>,
    address: SocketAddr,
) -> io::Result<()> {
    let mut inner = TcpStream::connect(address)?;
    for socket in [&outer.sock, &inner] {
        socket.set_read_timeout(Some(Duration::from_millis(5)))?;
    }
    loop {
        copy_what_has_come(&mut outer, &mut inner)?;
        copy_what_has_come(&mut inner, &mut outer)?;
    }
}

fn copy_what_has_come(from: &mut impl Read, to: &mut impl Write) -> io::Result<()> {
    let mut buffer = [0; 16_384];
    match from.read(&mut buffer) {
        Ok(0) => Err(ErrorKind::UnexpectedEof.into()),
        Ok(length) => to.write_all(&buffer[..length]),
        Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
            Ok(())
        }
        Err(error) => Err(error),
    }
}

pub(crate) fn exporting_to(address: SocketAddr, protocol: &str) -> Vec<(String, String)> {
    vec![
        (
            "OTEL_EXPORTER_OTLP_ENDPOINT".into(),
            format!("http://{address}"),
        ),
        ("OTEL_EXPORTER_OTLP_PROTOCOL".into(), protocol.into()),
    ]
}
